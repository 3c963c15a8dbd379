import { type Migration, Migrator } from 'kysely';
import { Problem } from '../../run/problem.ts';
import type { Database } from '../schema.ts';
import { journal } from './001-journal.ts';
import { spend } from './002-spend.ts';
import { versions } from './008-versions.ts';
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
  '008-versions': versions,
  '009-evaluations': evaluations,
  '010-vitals': vitals,
  '011-run-filters': runFilters,
  '012-workers': workers,
  '013-reactions-and-folders': reactionsAndFolders,
  '014-answers': answers,
};

export async function migrate(db: Database, types: ColumnTypes, featureMigrations: Migrations): Promise<void> {
  const series = Object.entries({ ...CORE_MIGRATIONS, ...featureMigrations }).map(([name, migration]) => [
    name,
    typeof migration === 'function' ? migration(types) : migration,
  ]);
  const migrator = new Migrator({ db, provider: { getMigrations: async () => Object.fromEntries(series) } });
  const { error } = await migrator.migrateToLatest();
  if (error instanceof Error && error.message.startsWith('corrupted migrations')) {
    throw new Problem('newer_database', 'The database was written by a newer version of Dogged. Upgrade to open it.');
  }
  if (error) throw error;
}
