// With RECORD_AS=NAME, adds this build's workflow histories to the fixtures that recorded-histories.test.ts holds later builds to.
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Worker } from '@temporalio/worker';
import { useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { apiError, call, callTool, complete, gate, together } from '../support/model.ts';

const app = useApp();
const write = call('write_file', { path: 'a.md', content: 'a' });
const asking = { ask: ['write_file'], approvalSeconds: 86_400 };

/** Host names and paths say nothing about the workflow. */
function withoutTheMachine(key, value) {
  if (key === 'taskQueue') return { name: 'dogged', kind: value.kind };
  return ['identity', 'stackTrace', 'workerVersion'].includes(key) ? undefined : value;
}

const cases = {
  completed: () => app.run([write, together(call('read_file', { path: 'a.md' }), call('search_files')), complete()]),
  'parked-on-approval': () => app.begin([write], asking).then((run) => app.until(run, 'waiting')),
  asleep: () => app.begin([callTool('sleep', { seconds: 1e6 })]).then((run) => app.until(run, 'waiting')),
  failed: () => app.begin([apiError(401, 'authentication_error')]).then((run) => app.until(run, 'failed')),
  delegated: () => app.run([callTool('delegate', { goal: app.model.script([complete()]).goal }), complete()]),
  async 'decided-by-signal'() {
    const run = await app.begin([write, complete()], asking);
    const decision = JSON.stringify({ approvalId: (await app.approvals(run))[0].id, decision: 'approve' });
    await app.temporal('workflow', 'signal', '-w', run.id, '--name', 'decide', '--input', decision);
    return app.until(run, 'completed');
  },
  async cancelled() {
    const run = await app.begin([{ hold: gate().opened }]);
    await eventually('the request', () => run.requests[0]);
    await app.call('runs.cancel', { id: run.id });
    return app.until(run, 'cancelled');
  },
};

test.each(Object.keys(cases))('the history of a run that is %s replays', async (name) => {
  const { id } = await cases[name]();
  const history = await eventually('a workflow at rest', async () => {
    const shown = JSON.parse(await app.temporal('workflow', 'show', '-w', id, '-o', 'json'), (key, value) =>
      withoutTheMachine(key, value),
    );
    return /TIMER_STARTED|EXECUTION_(COMPLETED|FAILED|CANCELED)/.test(shown.events.at(-1).eventType) && shown;
  });
  await expect(
    Worker.runReplayHistory({ workflowBundle: { codePath: 'dist/workflows.bundle.js' } }, history, id),
  ).resolves.toBeUndefined();
  if (!process.env.RECORD_AS) return;
  mkdirSync('test/fixtures/histories', { recursive: true });
  writeFileSync(`test/fixtures/histories/${process.env.RECORD_AS}-${name}.json`, `${JSON.stringify(history)}\n`);
});
