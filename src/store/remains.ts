import { parseJson, stringifyJson } from '../domain/json.ts';
import { conflict } from '../domain/problem.ts';
import { hasEnded, type RunSetup } from '../domain/run.ts';
import type { Database } from './schema.ts';

/** A file that came with a goal. */
export interface Upload {
  path: string;
  hash: string | undefined;
  /** When its run was stored. */
  savedAt: string;
}

/** What a deleted run has left outside the database. It is stored until all of that is gone too. */
export interface Remains extends Pick<RunSetup, 'scope' | 'trial'> {
  id: string;
  agent: string;
  /** The snapshot contents that its journal named. */
  contents: string[];
  uploads?: Upload[];
  /** When it last did anything. */
  endedAt: string;
}

/** Deletes runs and every row that refers to them: all of them, or none if any is unfinished. */
export function removeRuns(db: Database, runs: Omit<Remains, 'contents'>[]): Promise<Remains[]> {
  return db.transaction().execute(async (trx) => {
    const left: Remains[] = [];
    for (const run of runs) {
      const rows = await trx.selectFrom('run_contents').select('hash').where('run_id', '=', run.id).execute();
      const removed = await trx.deleteFrom('runs').where('id', '=', run.id).returning('status').executeTakeFirst();
      if (!removed) continue;
      if (!hasEnded(removed.status)) {
        throw conflict('wrong_status', `${run.id} is ${removed.status}, so it cannot be deleted.`, {
          hint: 'Cancel it first.',
        });
      }
      const remains = { ...run, contents: rows.map(({ hash }) => hash) };
      await trx
        .insertInto('remains')
        .values({ id: run.id, data: stringifyJson(remains) })
        .execute();
      left.push(remains);
    }
    return left;
  });
}

export async function listRemains(db: Database): Promise<Remains[]> {
  return (await db.selectFrom('remains').select('data').execute()).map(({ data }) => parseJson(data));
}

export async function forgetRemains(db: Database, id: string): Promise<void> {
  await db.deleteFrom('remains').where('id', '=', id).execute();
}
