import Sqlite from 'better-sqlite3';
import { Kysely, SqliteAdapter, SqliteDialect } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Backend } from './backend.ts';
import { createFeed } from './feed.ts';
import { createLocks } from './locks.ts';
import { migrate } from './migrations/index.ts';
import type { Tables } from './schema.ts';

/** SQLite can roll schema changes back, though Kysely assumes not. Without this, a crash could leave half a migration. */
class AtomicMigrations extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

class Dialect extends SqliteDialect {
  override createAdapter(): SqliteAdapter {
    return new AtomicMigrations();
  }
}

export async function openSqlite(file: string): Promise<Backend> {
  const sqlite = new Sqlite(file);
  // Pages of 16 KB waste less room around typical results than the default 4 KB.
  for (const pragma of ['page_size = 16384', 'journal_mode = WAL', 'synchronous = FULL', 'foreign_keys = ON']) {
    sqlite.pragma(pragma);
  }
  const statements = new LRUCache<string, Sqlite.Statement>({ max: 500, memoMethod: (sql) => sqlite.prepare(sql) });
  const database = { prepare: (sql: string) => statements.memo(sql), close: () => sqlite.close() };
  const db = new Kysely<Tables>({ dialect: new Dialect({ database }) });
  await migrate(db, { bytes: 'blob' });
  return { db, feed: createFeed(), locks: createLocks(), close: () => db.destroy() };
}
