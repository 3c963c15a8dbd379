import Sqlite from 'better-sqlite3';
import { ulid } from 'ulid';
import { explained } from './errors.ts';
import type { Channel } from './shared.ts';

const POLL_MS = 20;
const UPKEEP_MS = 1000;
/** How long a process may be silent before its locks lapse, and a message may wait to be read. */
const LAPSE_MS = 10_000;

function every(ms: number, task: () => void): NodeJS.Timeout {
  return setInterval(() => {
    try {
      task();
    } catch {
      // What fails, as on a full disk, is done the next time.
    }
  }, ms);
}

/** A channel for processes on one machine: a small database that each of them polls. Nothing in it has to last. */
export function openSqliteChannel(file: string): Channel & { close(): void } {
  const sqlite = new Sqlite(file);
  sqlite.exec(`
    pragma journal_mode = WAL;
    pragma synchronous = NORMAL;
    create table if not exists messages (id integer primary key autoincrement, text text, at integer);
    create table if not exists locks (name text primary key, holder text, at integer);
  `);
  const self = ulid();
  const held = new Set<string>();
  const listeners: ((message: string) => void)[] = [];

  const insert = sqlite.prepare('insert into messages (text, at) values (?, ?)');
  const insertAll = sqlite.transaction((texts: string[]) => texts.forEach((text) => insert.run(text, Date.now())));
  const since = sqlite.prepare<[number], { id: number; text: string }>('select id, text from messages where id > ?');
  const forget = sqlite.prepare('delete from messages where at < ?');
  const release = sqlite.prepare('delete from locks where name = ? and holder = ?');
  const take = sqlite.prepare(`
    insert into locks values (@name, @self, @now)
    on conflict do update set holder = @self, at = @now where holder = @self or at < @now - ${LAPSE_MS}
  `);
  const tryLock = (name: string): boolean => explained(() => take.run({ name, self, now: Date.now() })).changes > 0;

  let lastRead = since.all(0).at(-1)?.id ?? 0;
  function deliver(): void {
    for (const { id, text } of since.all(lastRead)) {
      lastRead = id;
      for (const listener of listeners) listener(text);
    }
  }
  function keepUp(): void {
    for (const name of held) tryLock(name);
    forget.run(Date.now() - LAPSE_MS);
  }
  const timers = [every(POLL_MS, deliver), every(UPKEEP_MS, keepUp)];

  return {
    send: async (messages) => insertAll(messages),
    listen: (listener) => void listeners.push(listener),
    async tryLock(name) {
      if (tryLock(name)) held.add(name);
      return held.has(name);
    },
    unlock: async (name) => held.delete(name) && release.run(name, self),
    close() {
      timers.forEach(clearInterval);
      sqlite.close();
    },
  };
}
