import { DEFAULT_MIGRATION_TABLE, type Migration, Migrator, sql } from 'kysely';
import { Problem } from '../../run/problem.ts';
import type { Database } from '../schema.ts';
import { journal } from './001-journal.ts';
import { spend } from './002-spend.ts';
import { evaluations } from './009-evaluations.ts';
import { vitals } from './010-vitals.ts';
import { runFilters } from './011-run-filters.ts';
import { workers } from './012-workers.ts';
import { reactionsAndFolders } from './013-reactions-and-folders.ts';
import { answers } from './014-answers.ts';

/** The one column type that the two databases spell differently. */
export interface ColumnTypes {
  bytes: 'blob' | 'bytea';
}

export type Migrations = Record<string, Migration | ((types: ColumnTypes) => Migration)>;

/** The numbers that are missing here belong to features. */
const CORE_MIGRATIONS: Migrations = {
  '001-journal': journal,
  '002-spend': spend,
  '009-evaluations': evaluations,
  '010-vitals': vitals,
  '011-run-filters': runFilters,
  '012-workers': workers,
  '013-reactions-and-folders': reactionsAndFolders,
  '014-answers': answers,
};

/** The names of the migrations that a database has had. A new database lacks even their table. */
async function appliedMigrations(db: Database): Promise<string[]> {
  const tables = await db.introspection.getTables({ withInternalKyselyTables: true });
  if (!tables.some(({ name }) => name === DEFAULT_MIGRATION_TABLE)) return [];
  const { rows } = await sql<{ name: string }>`select name from ${sql.table(DEFAULT_MIGRATION_TABLE)}`.execute(db);
  return rows.map(({ name }) => name);
}

export async function migrate(db: Database, types: ColumnTypes, featureMigrations: Migrations): Promise<void> {
  const known = { ...CORE_MIGRATIONS, ...featureMigrations };
  const applied = await appliedMigrations(db);
  if (applied.some((name) => Object.keys(known).every((each) => each < name))) {
    throw new Problem('newer_database', 'The database was written by a newer version of Dogged. Upgrade to open it.');
  }
  // A feature that this build leaves out may have migrated the database before, and may come back later.
  const series: Record<string, Migration> = Object.fromEntries(applied.map((name) => [name, { up: async () => {} }]));
  for (const [name, each] of Object.entries(known)) series[name] = typeof each === 'function' ? each(types) : each;
  const provider = { getMigrations: async () => series };
  const { error } = await new Migrator({ db, provider, allowUnorderedMigrations: true }).migrateToLatest();
  if (error) throw error;
}
