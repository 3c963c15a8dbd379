import type { Database } from '../../core/journal/schema.ts';
import { parseJson, stringifyJson } from '../../core/run/json.ts';
import { conflict } from '../../core/run/problem.ts';
import { hasEnded, type RunSetup } from '../../core/run/run.ts';
import type { Upload } from './remove-uploads.ts';
import { withHistory } from './tables.ts';

/** What a deleted run has left outside the database. It is stored until all of that is gone too. */
export interface PendingCleanup extends Pick<RunSetup, 'scope' | 'trial'> {
  id: string;
  agent: string;
  /** The hashes of the snapshots that the run's journal named. */
  contents: string[];
  uploads?: Upload[];
  /** The time of the run's last event. */
  endedAt: string;
}

/** Deletes runs and every row that refers to them: all of them, or none if any is unfinished. */
export function removeRuns(db: Database, runs: Omit<PendingCleanup, 'contents'>[]): Promise<PendingCleanup[]> {
  return withHistory(db)
    .transaction()
    .execute(async (trx) => {
      const left: PendingCleanup[] = [];
      for (const run of runs) {
        const rows = await trx.selectFrom('run_contents').select('hash').where('run_id', '=', run.id).execute();
        const removed = await trx.deleteFrom('runs').where('id', '=', run.id).returning('status').executeTakeFirst();
        if (!removed) continue;
        if (!hasEnded(removed.status)) {
          throw conflict('wrong_status', `${run.id} is ${removed.status}, so it cannot be deleted.`, {
            hint: 'Cancel it first.',
          });
        }
        const cleanup = { ...run, contents: rows.map(({ hash }) => hash) };
        const data = stringifyJson(cleanup);
        await trx.insertInto('remains').values({ id: run.id, data }).execute();
        left.push(cleanup);
      }
      return left;
    });
}

export async function pendingCleanups(db: Database): Promise<PendingCleanup[]> {
  const rows = await withHistory(db).selectFrom('remains').select('data').execute();
  return rows.map(({ data }) => parseJson(data));
}

export async function forgetCleanup(db: Database, id: string): Promise<void> {
  await withHistory(db).deleteFrom('remains').where('id', '=', id).execute();
}
