import type { Database } from '../../core/journal/schema.ts';

type HistoryTables = {
  /** The snapshot contents that each run's journal names. */
  run_contents: { run_id: string; hash: string };
  /** Pending cleanups: what deleted runs have left outside the database, until it is gone too. */
  remains: { id: string; data: string };
};

export const withHistory = (db: Database) => db.withTables<HistoryTables>();
