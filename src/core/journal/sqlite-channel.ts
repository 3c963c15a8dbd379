import Sqlite from 'better-sqlite3';
import { ulid } from 'ulid';
import { mapErrors } from './errors.ts';
import type { Channel } from './shared.ts';
import { createBusyWait } from './sqlite-busy.ts';

const POLL_MS = 20;
const UPKEEP_MS = 1000;
/**
 * How many upkeep rounds a lock may go unrenewed, or a message unread, before it is deleted. Each process counts its
 * own rounds, so no clocks are compared, and time in which nobody could write to the file does not count.
 */
const LAPSE_UPKEEPS = 10;

function every(ms: number, task: () => unknown): NodeJS.Timeout {
  let working = false;
  return setInterval(async () => {
    if (working) return;
    working = true;
    try {
      await task();
    } catch {
      // A task that fails, as on a full disk, is tried again at the next tick.
    }
    working = false;
  }, ms);
}

/** A channel for processes on one machine: a small database that each of them polls. Nothing in it has to last. */
export function openSqliteChannel(file: string): Channel & { close(): void } {
  const sqlite = new Sqlite(file);
  sqlite.exec(`
    pragma journal_mode = WAL;
    pragma synchronous = NORMAL;
    create table if not exists messages (id integer primary key autoincrement, text text);
    create table if not exists locks (name text primary key, holder text, at integer);
    pragma busy_timeout = 0;
  `);
  const whenFree = createBusyWait();
  const write = <Result>(work: () => Result): Promise<Result> =>
    whenFree(() => mapErrors(() => sqlite.transaction(work).immediate()));
  const self = ulid();
  const held = new Set<string>();
  const listeners: ((message: string) => void)[] = [];

  const insert = sqlite.prepare('insert into messages (text) values (?)');
  const since = sqlite.prepare<[number], { id: number; text: string }>('select id, text from messages where id > ?');
  const forget = sqlite.prepare('delete from messages where id <= ?');
  // `at` is the number of the holder's upkeep at which it last renewed the lock.
  const take = sqlite.prepare(`
    insert into locks values (@name, @self, @upkeeps) on conflict do update set at = @upkeeps where holder = @self
  `);
  const allLocks = sqlite.prepare<[], object>('select name, holder, at from locks');
  const lapse = sqlite.prepare('delete from locks where name = @name and holder = @holder and at = @at');
  const release = sqlite.prepare('delete from locks where name = ? and holder = ?');

  let lastRead = since.all(0).at(-1)?.id ?? 0;
  function deliver(): void {
    for (const { id, text } of since.all(lastRead)) {
      lastRead = id;
      for (const listener of listeners) listener(text);
    }
  }

  let upkeeps = 0;
  const seen: { lastRead: number; locks: object[] }[] = [];
  function keepUp(): void {
    upkeeps += 1;
    for (const name of held) take.run({ name, self, upkeeps });
    const old = seen.push({ lastRead, locks: allLocks.all() }) > LAPSE_UPKEEPS && seen.shift();
    if (!old) return;
    for (const lock of old.locks) lapse.run(lock);
    forget.run(old.lastRead);
  }
  const timers = [every(POLL_MS, deliver), every(UPKEEP_MS, () => write(keepUp))];

  return {
    send: (messages) => write(() => messages.forEach((text) => insert.run(text))),
    listen: (listener) => void listeners.push(listener),
    async tryLock(name) {
      if (await write(() => take.run({ name, self, upkeeps }).changes)) held.add(name);
      return held.has(name);
    },
    unlock: async (name) => held.delete(name) && write(() => release.run(name, self)),
    close() {
      timers.forEach(clearInterval);
      sqlite.close();
    },
  };
}
