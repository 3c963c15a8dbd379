import Sqlite from 'better-sqlite3';
import {
  type DatabaseConnection,
  type Driver,
  Kysely,
  SqliteAdapter,
  type SqliteDatabase,
  SqliteDialect,
  type SqliteStatement,
  sql,
} from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Backend } from './backend.ts';
import { mapErrors, retryWhileDown } from './errors.ts';
import { createFeed } from './feed.ts';
import { groupCommits } from './group-commit.ts';
import { createLocks } from './locks.ts';
import { type Migrations, migrate } from './migrations/index.ts';
import type { Tables } from './schema.ts';
import { shareFeed, shareLocks } from './shared.ts';
import { createBusyWait } from './sqlite-busy.ts';
import { openSqliteChannel } from './sqlite-channel.ts';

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

  override createDriver(): Driver {
    const driver = super.createDriver();
    const acquire = driver.acquireConnection.bind(driver);
    const whenFree = createBusyWait();
    const waiting = (connection: DatabaseConnection): DatabaseConnection => ({
      executeQuery: (query) => whenFree(() => connection.executeQuery(query), query.query.kind !== 'SelectQueryNode'),
      streamQuery: (query, size) => connection.streamQuery(query, size),
    });
    driver.acquireConnection = () => acquire().then(waiting);
    return driver;
  }
}

/** The database as Kysely uses it, with statements prepared once. */
function adapt(sqlite: Sqlite.Database): SqliteDatabase {
  function prepare(text: string): SqliteStatement {
    // Takes the write lock up front. A transaction that read first would fail at once beside another writer.
    const statement = mapErrors(() => sqlite.prepare(text === 'begin' ? 'begin immediate' : text));
    return {
      reader: statement.reader,
      all: (parameters) => mapErrors(() => statement.all(parameters)),
      run: (parameters) => mapErrors(() => statement.run(parameters)),
      iterate: (parameters) => statement.iterate(parameters),
    };
  }
  const statements = new LRUCache<string, SqliteStatement>({ max: 500, memoMethod: prepare });
  return {
    prepare: (text) => statements.memo(text),
    close: () => sqlite.close(),
    get inTransaction() {
      return sqlite.inTransaction;
    },
  };
}

/** Set `shared` if other processes use the file too. Every one of them must set it. */
export async function openSqlite(file: string, migrations: Migrations, { shared = false } = {}): Promise<Backend> {
  const sqlite = new Sqlite(file);
  const db = new Kysely<Tables>({ dialect: new Dialect({ database: adapt(sqlite) }) });
  try {
    // Pages of 16 KB waste less room around typical results than the default 4 KB.
    for (const pragma of ['page_size = 16384', 'synchronous = FULL', 'foreign_keys = ON', 'secure_delete = ON'])
      sqlite.pragma(pragma);
    await migrate(db, { bytes: 'blob' }, migrations);
    // This pragma changes an existing file, so it runs only after `migrate` has refused any newer version's file.
    await retryWhileDown(AbortSignal.timeout(5000), async () => mapErrors(() => sqlite.pragma('journal_mode = WAL')));
    sqlite.pragma('busy_timeout = 0');
  } catch (error) {
    sqlite.close();
    throw error;
  }
  const common = { db, shared, clock: sql<number>`unixepoch('subsec') * 1000`, transact: groupCommits(db) };
  if (!shared) return { ...common, feed: createFeed(), locks: createLocks(), close: () => db.destroy() };

  const channel = await retryWhileDown(AbortSignal.timeout(5000), async () =>
    mapErrors(() => openSqliteChannel(`${file}-channel`)),
  );
  const close = (): Promise<void> => db.destroy().finally(channel.close);
  return { ...common, feed: shareFeed(channel), locks: shareLocks(channel), close };
}
