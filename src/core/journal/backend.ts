import type { Expression } from 'kysely';
import type { Feed } from './feed.ts';
import type { Locks } from './locks.ts';
import type { Database } from './schema.ts';

/** Runs `work` in a transaction, and resolves once the commit is durable. `work` may run again after a rollback. */
export type Transact = <Result>(work: (trx: Database) => Promise<Result>) => Promise<Result>;

/** The parts that differ between SQLite and PostgreSQL. The queries are the same for both. */
export interface Backend {
  db: Database;
  /** Whether other processes may write to it too. */
  shared: boolean;
  /** The database's own time, in milliseconds since 1970. The clocks of its processes may differ. */
  clock: Expression<number>;
  transact: Transact;
  feed: Feed;
  locks: Locks;
  close(): Promise<void>;
}
