import type { Database } from '../core/journal/schema.ts';

/** One row, about the store itself. */
type StoreInfoTable = { vitals: { id: string; probed_at: string | null } };

const PROBE_EVERY_MS = 500;
const PROBE_PATIENCE_MS = 5000;

/** Tells this store from any other. A backup keeps it. */
export async function storeIdOf(db: Database): Promise<string> {
  return (await db.withTables<StoreInfoTable>().selectFrom('vitals').select('id').executeTakeFirstOrThrow()).id;
}

/** Returns a check that rejects while the store cannot be written. Callers share a recent result, so it is cheap. */
export function createWriteProbe(db: Database): () => Promise<unknown> {
  const info = db.withTables<StoreInfoTable>().updateTable('vitals');
  let answer: Promise<unknown> | undefined;
  function probe(): Promise<unknown> {
    const write = info.set({ probed_at: new Date().toISOString() }).execute();
    return new Promise((resolve, reject) => {
      setTimeout(reject, PROBE_PATIENCE_MS, new Error('The store does not answer.')).unref();
      write.then(resolve, reject).finally(() => setTimeout(() => (answer = undefined), PROBE_EVERY_MS).unref());
    });
  }
  return () => (answer ??= probe());
}
