import { join } from 'node:path';
import { expect, jest, test } from '@jest/globals';
import { pino } from 'pino';
import { openSqlite } from '../../src/core/journal/sqlite.ts';
import { createWorkers } from '../../src/core/journal/workers.ts';
import { startJobs } from '../../src/server/jobs.ts';
import { eventually, scratchFolder } from '../support/helpers.ts';

test('a periodic job runs in one worker of several, and at once in another when that one dies or leaves', async () => {
  const backend = await openSqlite(join(scratchFolder(), 'shared.db'), {}, { shared: true });
  const all = [1, 2, 3].map(() => createWorkers(backend)).sort((a, b) => (a.self < b.self ? -1 : 1));
  const [dead, ...living] = all;
  const runs = living.map(() => jest.fn(async () => {}));
  const counts = () => runs.map(({ mock }) => mock.calls.length);
  await dead.heartbeat();
  const stops = [];
  for (const [index, workers] of living.entries()) {
    const core = { store: { workers }, log: pino({ enabled: false }) };
    stops.push(await startJobs(core, [{ name: 'A job', everyMs: 3_600_000, run: runs[index] }]));
  }
  try {
    expect(counts()).toEqual([0, 0]);
    await eventually('a successor to the dead one', () => counts()[0]);
    expect([await living[0].isAlive(dead.self), counts()]).toEqual([false, [1, 0]]);
    await stops[0]();
    await eventually('a successor to the one that left', () => counts()[1]);
    expect(counts()).toEqual([1, 1]);
  } finally {
    await Promise.all(stops.map((stop) => stop()));
    await backend.close();
  }
});
