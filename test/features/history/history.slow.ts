// History at full size, and what takes Temporal or the clock a minute.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { apiError, call, complete } from '../../support/model.ts';

const MINUTES = 60_000;
const app = useApp({ window: 20_000, settings: { tools: { shell: { approval: 'never' } } } });

test(
  '5,000 changed files are undone and brought back',
  async () => {
    const command = 'mkdir big && cd big && for n in $(seq 5000); do echo $n > $n; done';
    const { id } = await app.until(await app.begin([call('shell', { command }), complete()]), 'completed', {
      seconds: 200,
    });
    expect((await app.call('runs.changes', { id })).total).toBe(5000);
    await app.call('runs.undo', { id });
    expect(app.has('big')).toBe(false);
    await app.call('runs.redo', { id });
    expect([readdirSync(join(app.workspace, 'big')).length, app.read('big/4321')]).toEqual([5000, '4321\n']);
    await app.call('runs.delete', { id });
  },
  5 * MINUTES,
);

test(
  'a long run forks across compactions and a rewind, has a short log, and leaves Temporal when deleted',
  async () => {
    const steps = ({ step }) => (step < 400 ? call('search_files', { glob: `${step}.md` }) : complete());
    const run = await app.begin(steps, { limits: { turns: 1000, usd: 100 } });
    await app.until(run, 'completed', { seconds: 300 });
    await app.temporal('workflow', 'reset', '-w', run.id, '--type', 'FirstWorkflowTask', '--reason', 'test');
    await eventually('a rewind', async () => (await app.events(run, 'run.rewound'))[0]);
    await app.until(run, 'completed', { seconds: 300 });
    expect((await app.events(run, 'context.compacted')).length).toBeGreaterThan(1);

    const fork = await app.call('runs.fork', { id: run.id, afterTurn: 398 });
    expect(await app.until(fork, 'completed')).toMatchObject({ turns: 401, result: { outcome: 'achieved' } });
    expect(await app.events(fork, 'run.rewound')).toHaveLength(1);
    const log = app.read(`logs/default/${run.id}.md`);
    expect(log).toMatch(/Turn 1,[^]*left out[^]*Turn 401,/);
    expect(log.match(/^Turn \d+,/gm).length).toBeLessThanOrEqual(200);
    writeFileSync(join(app.root, 'long.jsonl'), (await app.http('GET', `/v1/runs/${run.id}/trajectory`)).text);
    expect((await app.cli(['replay', 'long.jsonl'])).stdout).toMatch(/abandoned this turn[^]*Rewound/);

    const executions = async () =>
      JSON.parse(await app.temporal('workflow', 'list', '-q', `WorkflowId = '${run.id}'`, '-o', 'json')).length;
    expect(await executions()).toBeGreaterThan(2);
    await app.call('runs.delete', { id: run.id });
    await eventually('Temporal to forget it', () => sleep(2000).then(async () => (await executions()) === 0), 200);
  },
  10 * MINUTES,
);

test(
  '400 runs that failed on an expired key come back with one request, across a crash',
  async () => {
    let expired = true;
    const { goal } = app.model.script(() => (expired ? apiError(401, 'authentication_error') : complete()));
    for (let made = 0; made < 400; made++) await app.call('runs.create', { goal, metadata: { batch: 'expired' } });
    const filter = { metadata: ['batch:expired'] };
    const reach = (status, least) =>
      eventually(
        `${least} ${status}`,
        () =>
          sleep(500).then(
            async () => (await app.call('runs.list', { ...filter, status: [status], limit: 500 })).data.length >= least,
          ),
        300,
      );
    await reach('failed', 400);
    expired = false;
    expect(await app.call('runs.resumeMany', filter)).toMatchObject({
      matched: 400,
      seconds: 40,
    });
    await reach('completed', 50);
    await app.crash();
    await app.start();
    await reach('completed', 400);
  },
  10 * MINUTES,
);

test(
  'of the times that passed while the server was down, the long overdue are recorded as skipped',
  async () => {
    const { id } = await app.call('schedules.create', {
      goal: app.model.script([complete()]).goal,
      cron: '@every 30s',
    });
    await app.crash();
    await sleep(85_000);
    await app.start();
    const outcomes = async () =>
      (await app.call('schedules.get', { id })).launches.map(({ outcome }) => outcome).join();
    await eventually('a skip, then a run', async () => /^started.*skipped/.test(await outcomes()));
  },
  5 * MINUTES,
);
