// The same promises, kept by each database, between two stores that stand for two processes.
import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, jest, test } from '@jest/globals';
import Sqlite from 'better-sqlite3';
import { sql } from 'kysely';
import pLimit from 'p-limit';
import { isUniqueViolation, StoreUnavailable } from '../../src/core/journal/errors.ts';
import { followRun } from '../../src/core/journal/follow.ts';
import { createStore } from '../../src/core/journal/index.ts';
import { openSqlite } from '../../src/core/journal/sqlite.ts';
import { createFork } from '../../src/features/history/copy-journal.ts';
import { locateDatabase, openDatabase } from '../../src/server/database.ts';
import { createWriteProbe, storeIdOf } from '../../src/server/store-info.ts';
import { eventually, needs, scratchFolder } from '../support/helpers.ts';
import { createDatabase, hasPostgres, query, startPostgres } from '../support/postgres.js';
import { runSetup } from '../support/run-setup.ts';

const note = (store, text, options) => store.journal.update('run', (tx) => tx.emit('notice.sent', { text }), options);
const notesIn = async (store, runId = 'run') =>
  (await store.events.page(runId, { types: ['notice.sent'] })).map(({ data }) => data.text);
const delta = (text) => ({
  runId: 'run',
  delta: { type: 'model.delta', data: { turn: 1, attempt: 1, kind: 'text', text } },
});
const never = new AbortController().signal;

const withPostgres = needs('PostgreSQL', hasPostgres);
let postgres, home, env, a, b, following;
const open = async () => createStore(await openDatabase(locateDatabase(home, env, { shared: true })), (text) => text);

function follow(store) {
  const heard = [];
  const events = followRun(store, 'run', 0, following.signal);
  void (async () => {
    for await (const event of events) heard.push(event);
  })();
  return heard;
}

beforeAll(async () => {
  if (withPostgres) postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

describe.each(withPostgres ? ['SQLite', 'PostgreSQL'] : ['SQLite'])('on %s', (kind) => {
  beforeEach(async () => {
    home = scratchFolder();
    following = new AbortController();
    if (kind === 'SQLite') {
      env = {};
      [a, b] = [await open(), await open()];
    } else {
      env = { DATABASE_URL: await createDatabase(postgres.url) };
      [a, b] = await Promise.all([open(), open()]);
    }
    await a.journal.create('run', runSetup('run'));
  });
  afterEach(async () => {
    following.abort();
    await Promise.all([a.close(), b.close()]);
    rmSync(home, { recursive: true });
  });

  /** Makes the store take no writes, and returns the way to mend it. */
  async function breakStore() {
    if (kind === 'PostgreSQL') return postgres.kill('SIGQUIT').then(() => postgres.start);
    await sql`pragma max_page_count = 1`.execute(a.db);
    return () => sql`pragma max_page_count = 1000000`.execute(a.db);
  }

  test('writers on both sides lose no event, and leave no gap', async () => {
    const texts = Array.from({ length: 40 }, (_, index) => String(index));
    // SQLite waits for another writer by blocking the thread, which the two sides share here.
    const limit = pLimit(kind === 'SQLite' ? 1 : 40);
    await Promise.all(texts.map((text, index) => limit(note, index % 2 ? a : b, text)));
    expect(new Set(await notesIn(a))).toEqual(new Set(texts));
    expect((await b.events.page('run')).map(({ seq }) => seq)).toEqual(
      Array.from({ length: 41 }, (_, index) => index + 1),
    );
    expect(await storeIdOf(a.db)).toBe(await storeIdOf(b.db));
  });

  test('any text and any bytes come back as they went in, and a key is held once', async () => {
    const odd = 'NUL \0, 周报, 🐕, \\u0000';
    await a.journal.create('odd', runSetup('odd', { goal: odd, key: odd, metadata: { [odd]: odd } }));
    expect(await b.runs.list({ metadata: [[odd, odd]] }, { limit: 5 })).toMatchObject([{ id: 'odd', goal: odd }]);
    expect(
      isUniqueViolation(await b.journal.create('two', runSetup('two', { key: odd })).catch((error) => error)),
    ).toBe(true);
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, index) => index));
    expect((await b.attachments.get('run', await a.attachments.put('run', bytes))).equals(bytes)).toBe(true);
  });

  test('a stream on one side gets the deltas and events of the other, in order and at any length', async () => {
    const heard = follow(b);
    await eventually('the first event', () => heard.length === 1);
    const pieces = ['ha', 'ha', 'ha', '\u0001🐕'.repeat(9000), '!'];
    for (const piece of pieces) a.feed.publish(delta(piece));
    await note(a, 'long '.repeat(20_000));
    await note(a, 'short');
    const deltas = () => heard.filter(({ seq }) => !seq).map(({ data }) => data.text);
    await eventually('all of it', () => heard.some(({ seq }) => seq === 3) && deltas().at(-1) === '!');
    expect(deltas().join('')).toBe(pieces.join(''));
    expect(heard.filter(({ seq }) => seq)).toEqual(await a.events.page('run'));
  });

  test('a lock is held by one side at a time, and many holders can all reach the database', async () => {
    let counter = 0;
    const add = (store) =>
      store.locks.hold('counter', async () => {
        const before = counter;
        await sleep(2);
        counter = before + 1;
      });
    await Promise.all([a, b].flatMap((store) => Array.from({ length: 15 }, () => add(store))));
    expect(counter).toBe(30);

    let holders = 0;
    const holdUntilAllDo = async () => {
      holders += 1;
      await eventually('all holders', () => holders === 50);
      return a.runs.head('run');
    };
    const heads = await Promise.all(
      Array.from({ length: 50 }, (_, name) => a.locks.hold(`file ${name}`, holdUntilAllDo)),
    );
    expect(heads.every(({ seq }) => seq === 1)).toBe(true);
  });

  test('a store that is full or away refuses a write, or holds a patient one, and a stream carries on', async () => {
    const heard = follow(b);
    await eventually('the first event', () => heard.length === 1);
    const long = 'x'.repeat(1_000_000);
    const mend = await breakStore();
    const patient = note(a, long, { patience: never });
    await expect(note(a, `refused ${long}`)).rejects.toThrow(StoreUnavailable);
    if (kind === 'PostgreSQL') await expect(createWriteProbe(a.db)()).rejects.toThrow(StoreUnavailable);
    await mend();
    await patient;
    expect(await notesIn(b)).toEqual([long]);
    await eventually('the missed event', () => heard.some(({ seq }) => seq === 2));
    await eventually('live news again', () => {
      a.feed.publish(delta('back'));
      return heard.at(-1).data.text === 'back';
    });
  });

  test('a commit whose answer is lost is stored once', async () => {
    let lost = false;
    async function transact(work) {
      const result = await a.transact(work);
      if (lost) return result;
      lost = true;
      throw new StoreUnavailable(new Error('The connection was cut.'));
    }
    await note(createStore({ ...a, transact }, a.redact), 'once', { patience: never });
    expect([lost, await notesIn(b)]).toEqual([true, ['once']]);
  });

  test('a fork whose transaction is rolled back and run again is stored whole', async () => {
    await note(a, 'first');
    async function transact(work) {
      const rolledBack = a.transact((trx) => work(trx).then(() => Promise.reject(new Error('Another member failed.'))));
      await expect(rolledBack).rejects.toThrow('Another member');
      return a.transact(work);
    }
    const countUnread = (tx) => tx.emit('notice.sent', { text: `${tx.state.conversation.unread.length} unread` });
    const fork = { id: 'fork', setup: runSetup('fork'), source: { id: 'run', through: 2 } };
    await createFork(createStore({ ...a, transact }, a.redact), { ...fork, close: countUnread, open: countUnread });
    expect(await notesIn(b, 'fork')).toEqual(['first', '1 unread', '2 unread']);
  });

  test('a database from a newer version is refused untouched', async () => {
    await sql`insert into kysely_migration values ('999-future', '2999-01-01T00:00:00.000Z')`.execute(a.db);
    let contents = () => query(env.DATABASE_URL, 'select xmin::text, * from kysely_migration order by name');
    if (kind === 'SQLite') {
      await Promise.all([a.close(), b.close()]);
      const file = join(home, 'dogged.db');
      new Sqlite(file).exec('pragma journal_mode = DELETE').close();
      contents = async () => readFileSync(file, 'base64');
    }
    const before = await contents();
    await expect(open()).rejects.toMatchObject({ code: 'newer_database' });
    expect(await contents()).toEqual(before);
  });
});

test('a store with one writer remembers nothing that it did not store', async () => {
  const store = createStore(await openSqlite(':memory:', {}), (text) => text);
  await store.journal.create('run', runSetup('run'));
  await note(store, 'kept');
  const failHalfWay = (tx) => {
    tx.emit('notice.sent', { text: 'given up' });
    throw new Error('Half way.');
  };
  await expect(store.journal.update('run', failHalfWay)).rejects.toThrow('Half way.');
  expect(await store.journal.read('run')).toEqual(await store.journal.readAt('run', 2));

  await sql`pragma max_page_count = 1`.execute(store.db);
  await expect(note(store, 'x'.repeat(1_000_000))).rejects.toThrow(StoreUnavailable);
  expect(await store.journal.read('run')).toEqual(await store.journal.readAt('run', 2));
  await store.close();
});

test('a database opens in a build that leaves a feature out, and again once the feature is back', async () => {
  const file = join(scratchFolder(), 'dogged.db');
  const up = jest.fn(async () => {});
  for (const migrations of [{}, { '003-extra': { up } }, {}, { '003-extra': { up } }]) {
    await (await openSqlite(file, migrations)).close();
  }
  expect(up).toHaveBeenCalledTimes(1);
  rmSync(dirname(file), { recursive: true });
});
