import type { Transact } from './backend.ts';
import type { Database } from './schema.ts';

interface Waiting {
  work(trx: Database): Promise<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Group commit, for a database with one writer: transactions that arrive together share one flush to disk. */
export function groupCommits(db: Database): Transact {
  let waiting: Waiting[] = [];

  async function commit(group: Waiting[]): Promise<void> {
    const results: unknown[] = [];
    try {
      await db.transaction().execute(async (trx) => {
        for (const { work } of group) results.push(await work(trx));
      });
      for (const [index, { resolve }] of group.entries()) resolve(results[index]);
    } catch (error) {
      // Each member is retried alone, so that one failure does not fail the others.
      if (group.length === 1) group[0]?.reject(error);
      else for (const member of group) await commit([member]);
    }
  }

  function flush(): void {
    const group = waiting;
    waiting = [];
    void commit(group);
  }

  return (work) =>
    new Promise((resolve, reject) => {
      if (waiting.push({ work, resolve, reject }) === 1) setImmediate(flush);
    });
}
