import { readdirSync } from 'node:fs';
import { afterEach, expect, test } from '@jest/globals';
import { execa } from 'execa';
import pLimit from 'p-limit';
import { createApp, startApp } from '../support/app.ts';
import { call, complete } from '../support/model.ts';

const HOMES = 'test/fixtures/homes';
const WAITING = Number(process.env.TEST_WAITING_RUNS ?? 12);

let app;
afterEach(() => app?.stop());

test.each(readdirSync(HOMES))('the stored home %s opens, and its parked run can be approved', async (archive) => {
  app = await createApp({ env: { DATABASE_URL: undefined } });
  await execa('tar', ['-xzf', `${HOMES}/${archive}`, '-C', app.root]);
  await app.start();
  const { data: runs } = await app.call('runs.list', { waitsFor: 'approval' });
  expect(runs).toMatchObject([{ agent: 'demo', status: 'waiting', reason: 'approval' }]);
  const [approval] = await app.approvals(runs[0]);
  await app.approve(approval);
  expect((await app.until(runs[0], 'completed')).result.outcome).toBe('achieved');
  expect(app.read(approval.input.path)).toBe(approval.input.content);
});

test(
  `a deploy with ${WAITING} runs waiting strands none, and asks the model nothing twice`,
  async () => {
    app = await startApp();
    const limit = pLimit(20);
    const forEach = (items, work) => Promise.all(Array.from(items, (item) => limit(work, item)));
    const runs = await forEach(Array(WAITING).keys(), async (index) => {
      const write = call('write_file', { path: `out/${index}.md`, content: 'Approved.' });
      const run = await app.begin([write, complete()], { ask: ['write_file'] });
      return Object.assign(run, { approval: (await app.approvals(run))[0] });
    });

    expect(await app.signal('SIGTERM')).toBe(0);
    await app.start();

    await forEach(runs, (run) => app.approve(run.approval).then(() => app.until(run, 'completed')));
    expect(readdirSync(`${app.workspace}/out`)).toHaveLength(WAITING);
    expect(runs.filter(({ requests }) => requests.length !== 2)).toEqual([]);
  },
  120_000 + WAITING * 1000,
);
