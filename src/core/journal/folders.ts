import type { Database } from './schema.ts';

/** One row, through which the processes of a store make sure that they have one home and one workspace. */
export interface FoldersRecord {
  /** Goes up whenever the store is taken over with other folders. */
  generation: number;
  /** The folders as the first process of this generation saw them. */
  fingerprint: string | null;
  /** The name of a file that a joining process has put in each of its folders. */
  challenge: string | null;
  /** JSON: the folders in which a running process did not find that file. */
  answer: string | null;
  /** 1 once an API has served the store. */
  served: number;
}

export type FoldersQueries = ReturnType<typeof foldersIn>;

export function foldersIn(database: Database) {
  const db = database.withTables<{ folders: FoldersRecord }>();
  return {
    read: (): Promise<FoldersRecord> => db.selectFrom('folders').selectAll().executeTakeFirstOrThrow(),
    write: (changes: Partial<FoldersRecord>): Promise<unknown> => db.updateTable('folders').set(changes).execute(),
    answer: (challenge: string, answer: string): Promise<unknown> =>
      db.updateTable('folders').set({ answer }).where('challenge', '=', challenge).execute(),
  };
}
