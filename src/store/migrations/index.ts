import { type Migration, Migrator } from 'kysely';
import { Problem } from '../../domain/problem.ts';
import type { Database } from '../schema.ts';
import { journal } from './001-journal.ts';
import { spend } from './002-spend.ts';
import { schedules } from './003-schedules.ts';
import { webhooks } from './004-webhooks.ts';
import { users } from './005-users.ts';
import { statistics } from './006-statistics.ts';
import { memory } from './007-memory.ts';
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

function allMigrations(types: ColumnTypes): Record<string, Migration> {
  return {
    '001-journal': journal(types),
    '002-spend': spend,
    '003-schedules': schedules,
    '004-webhooks': webhooks,
    '005-users': users,
    '006-statistics': statistics,
    '007-memory': memory(types),
    '008-versions': versions,
    '009-evaluations': evaluations,
    '010-vitals': vitals,
    '011-run-filters': runFilters,
    '012-workers': workers,
    '013-reactions-and-folders': reactionsAndFolders,
    '014-answers': answers,
  };
}

export async function migrate(db: Database, types: ColumnTypes): Promise<void> {
  const migrator = new Migrator({ db, provider: { getMigrations: async () => allMigrations(types) } });
  const { error } = await migrator.migrateToLatest();
  if (error instanceof Error && error.message.startsWith('corrupted migrations')) {
    throw new Problem('newer_database', 'The database was written by a newer version of Dogged. Upgrade to open it.');
  }
  if (error) throw error;
}
