// Nothing dies here: a database, a Temporal or a neighbour stands still, and then goes on.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import Sqlite from 'better-sqlite3';
import { sql } from 'kysely';
import pg from 'pg';
import { StoreUnavailable } from '../../src/core/journal/errors.ts';
import { createStore } from '../../src/core/journal/index.ts';
import { locateDatabase, openDatabase } from '../../src/server/database.ts';
import { startApp } from '../support/app.ts';
import { eventually, needs, scratchFolder } from '../support/helpers.ts';
import { call, complete, gate } from '../support/model.ts';
import { createDatabase, hasPostgres, startPostgres } from '../support/postgres.js';
import { runSetup } from '../support/run-setup.ts';

const never = new AbortController().signal;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const note = (store, text, options) => store.journal.update('run', (tx) => tx.emit('notice.sent', { text }), options);
const notesIn = async (store) =>
  (await store.events.page('run', { types: ['notice.sent'] })).map(({ data }) => data.text);
const promptly = (work) => Promise.race([work, sleep(12_000, 'It hung.', { ref: false })]);
const failures = (attempts) => promptly(Promise.all(attempts.map((attempt) => attempt.catch((error) => error))));

async function openTwo(home, env) {
  const open = async () => createStore(await openDatabase(locateDatabase(home, env, { shared: true })), (text) => text);
  const stores = [await open(), await open()];
  await stores[0].journal.create('run', runSetup('run'));
  return stores;
}

async function expectRefusedThenStored(store, thaw) {
  const patient = note(store, 'patient', { patience: never });
  const refused = await failures(times(20, () => note(store, 'refused'))).finally(thaw);
  expect(refused).toEqual(times(20, () => expect.any(StoreUnavailable)));
  await patient;
  expect(await notesIn(store)).toEqual(['patient']);
}

describe('on a shared SQLite store', () => {
  test('a neighbour that stands still in a write holds up no thread, and no queue of writers for long', async () => {
    const home = scratchFolder();
    const [a, b] = await openTwo(home, {});
    const neighbour = new Sqlite(join(home, 'dogged.db')).exec('begin immediate');
    let ticks = 0;
    const ticking = setInterval(() => ticks++, 100);
    await expectRefusedThenStored(a, () => neighbour.close()).finally(() => clearInterval(ticking));
    expect(ticks).toBeGreaterThan(10);
    await Promise.all([a.close(), b.close()]);
  });

  test("a lock outlasts a neighbour's long stall, and lapses once its holder is gone", async () => {
    const home = scratchFolder();
    const [a, b] = await openTwo(home, {});
    const taken = gate();
    void a.locks.hold('file', () => (taken.open(), gate().opened));
    await taken.opened;
    const neighbour = new Sqlite(join(home, 'dogged.db-channel')).exec('begin immediate');
    await sleep(11_000);
    neighbour.close();
    const next = b.locks.hold('file', async () => 'taken');
    expect(await Promise.race([next, sleep(2000, 'held')])).toBe('held');
    await a.close();
    expect(await next).toBe('taken');
    await b.close();
  });
});

if (needs('PostgreSQL', hasPostgres)) {
  describe('on PostgreSQL', () => {
    let postgres, app;
    beforeAll(async () => {
      postgres = await startPostgres();
      app = await startApp({ env: { DATABASE_URL: await createDatabase(postgres.url) } });
    });
    afterAll(() => app.stop().finally(postgres.stop));

    test('a slow query is left alone, and a row that a stalled neighbour has locked is not waited for', async () => {
      const DATABASE_URL = await createDatabase(postgres.url);
      const [a, b] = await openTwo('', { DATABASE_URL });
      const slow = sql`select pg_sleep(7)`.execute(b.db);
      const neighbour = new pg.Client(DATABASE_URL);
      await neighbour.connect();
      await neighbour.query('begin; update runs set seq = seq');
      await expectRefusedThenStored(a, () => neighbour.end());
      await slow;
      await Promise.all([a.close(), b.close()]);
    });

    test('a freeze turns away those who wait for a lock, and leaves no lock behind', async () => {
      const [a, b] = await openTwo('', { DATABASE_URL: await createDatabase(postgres.url) });
      const [taken, done] = [gate(), gate()];
      const holding = a.locks.hold('held', () => (taken.open(), done.opened));
      await taken.opened;
      const thaw = await postgres.freeze();
      const refused = await failures(['held', 'free'].map((name) => a.locks.hold(name, async () => 'taken')));
      done.open();
      await promptly(holding).finally(thaw);
      expect(refused).toEqual(times(2, () => expect.any(StoreUnavailable)));
      await eventually('an answer', () => b.runs.head('run').catch(() => false));
      for (const name of ['held', 'free'])
        expect(await promptly(b.locks.hold(name, async () => 'taken'))).toBe('taken');
      await Promise.all([a.close(), b.close()]);
    });

    test('every request gets a 503 while it is frozen, and a run carries on after the thaw', async () => {
      const reply = gate();
      const run = await app.begin([
        { ...call('write_file', { path: 'a.md', content: 'a' }), hold: reply.opened },
        complete(),
      ]);
      await eventually('the model call', () => run.requests.length);
      const thaw = await postgres.freeze();
      reply.open();
      const requests = () => [
        // Health is looked at twice a second at most.
        sleep(1000).then(() => app.http('GET', '/healthz')),
        app.http('POST', '/v1/runs', { goal: 'Not now.' }),
        ...times(15, () => app.http('GET', '/v1/runs')),
        ...times(15, () => app.http('POST', `/v1/runs/${run.id}/messages`, { text: 'Hello.' })),
      ];
      const statuses = () => promptly(Promise.all(requests().map(async (request) => (await request).status)));
      // The second round comes after every connection has timed out.
      const rounds = [await statuses(), await sleep(12_000).then(statuses)];
      await thaw();
      expect(rounds).toEqual(times(2, () => times(32, () => 503)));
      await eventually('health', async () => (await app.http('GET', '/healthz')).status === 200);
      await app.until(run, 'completed');
      expect([run.requests.length, app.read('a.md')]).toEqual([2, 'a']);
    });

    test('a frozen Temporal hangs no request', async () => {
      const schedule = await app.call('schedules.create', { goal: 'Later.', cron: '0 0 1 1 *' });
      const ended = await app.run([complete()]);
      const temporal = Number(readFileSync(join(app.home, 'temporal.pid'), 'utf8'));
      process.kill(temporal, 'SIGSTOP');
      const answers = await promptly(
        Promise.all([
          app.begin([complete()]),
          app.http('DELETE', `/v1/runs/${ended.id}`),
          ...times(6, () => app.http('POST', `/v1/schedules/${schedule.id}/pause`)),
        ]),
      ).finally(() => process.kill(temporal, 'SIGCONT'));
      expect(answers.slice(1).map(({ status }) => status)).toEqual([200, ...times(6, () => 503)]);
      await app.until(answers[0], 'completed');
    });
  });
}
