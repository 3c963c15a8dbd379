import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { pino } from 'pino';
import { StoreUnavailable } from '../../src/core/journal/errors.ts';
import { createStore } from '../../src/core/journal/index.ts';
import { locateDatabase, openDatabase } from '../../src/server/database.ts';
import { startReactor } from '../../src/server/reactor.ts';
import { eventually, scratchFolder } from '../support/helpers.ts';
import { createDatabase } from '../support/postgres.js';
import { runSetup } from '../support/run-setup.ts';

let store, logged;
beforeEach(async () => {
  const DATABASE_URL = process.env.TEST_DATABASE === 'postgres' ? await createDatabase() : undefined;
  store = createStore(await openDatabase(locateDatabase(scratchFolder(), { DATABASE_URL })), (text) => text);
  logged = [];
});
afterEach(() => {
  jest.restoreAllMocks();
  return store.close();
});

const owed = () => store.db.selectFrom('outbox').selectAll().execute();

function reaction(name, act = () => {}) {
  const react = jest.fn(async () => act());
  store.outbox.reactions.push({ name, wants: ({ type }) => type === 'run.created', react });
  return react;
}

/** Lets the reactor work through what is due, once. */
const round = () => startReactor(store, pino({}, { write: (line) => logged.push(JSON.parse(line)) }))();

async function roundsWithoutPauses(count) {
  for (let index = 0; index < count; index++) {
    await store.db.updateTable('outbox').set({ hold_ms: 0 }).execute();
    await round();
  }
}

test('a failing reaction is tried alone, ever more slowly, and then given up with an alert', async () => {
  const sibling = reaction('sibling');
  const broken = reaction('broken', () => Promise.reject(new TypeError('A bug.')));
  await store.journal.create('run', runSetup('run'));
  await round();
  await round();
  expect(broken).toHaveBeenCalledTimes(1);

  await roundsWithoutPauses(12);
  expect([sibling.mock.calls.length, broken.mock.calls.length, await owed()]).toEqual([1, 10, []]);
  expect(logged.slice(0, 3)).toMatchObject(
    [2000, 4000, 8000].map((afterMs) => ({ reaction: 'broken', afterMs, err: { message: 'A bug.' } })),
  );
  expect(await store.events.page('run', { types: ['alert.raised'] })).toMatchObject([
    { data: { code: 'reaction_failed', text: expect.stringContaining('broken') } },
  ]);
});

test('an outage is waited out, however many tries it takes', async () => {
  let failures = 15;
  const patient = reaction('patient', () => failures-- > 0 && Promise.reject(new StoreUnavailable('Away.')));
  await store.journal.create('run', runSetup('run'));
  await roundsWithoutPauses(17);
  expect([patient.mock.calls.length, await owed()]).toEqual([16, []]);
});

test("no process's clock delays a reaction, or frees what another has taken", async () => {
  const now = Date.now();
  const clock = jest.spyOn(Date, 'now').mockReturnValue(now + 600_000);
  reaction('any');
  await store.journal.create('run', runSetup('run'));
  clock.mockReturnValue(now - 600_000);
  expect(await store.outbox.take(10, 500)).toHaveLength(1);
  clock.mockReturnValue(now + 600_000);
  expect(await store.outbox.take(10, 500)).toEqual([]);
  clock.mockRestore();
  await eventually('the lease to end', async () => (await store.outbox.take(10, 500)).length);
});

test('a row as version 0.1.0 wrote it gets all its reactions', async () => {
  await store.journal.create('run', runSetup('run'));
  const row = { id: 'run:1', run_id: 'run', seq: 1, due_at: '2999-01-01T00:00:00.000Z' };
  await store.db.insertInto('outbox').values(row).execute();
  const reactions = [reaction('one'), reaction('two')];
  await round();
  expect([reactions.map(({ mock }) => mock.calls.length), await owed()]).toEqual([[1, 1], []]);
});
