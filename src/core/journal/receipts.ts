import type { Database } from './schema.ts';

const KEPT_MS = 30 * 86_400_000;

/** The record of a request that came with an idempotency key. It is written before the request has any effect. */
export interface Receipt {
  /** A hash of the user and the key. */
  key: string;
  requestHash: string;
  /** A ULID, which becomes the id of whatever the request creates. */
  id: string;
  /** Random, and never shown. */
  salt: string;
  /** Null until the request succeeds. Then the encrypted response, or empty if the operation has a `recall`. */
  answer: string | null;
}

export interface ReceiptTables {
  receipts: Omit<Receipt, 'requestHash'> & {
    request_hash: string;
    user_name: string;
    run_id: string | null;
    created_at: string;
  };
}

/** A receipt that is about a run is deleted with it. Any other is kept for 30 days. */
export function createReceipts(db: Database) {
  return {
    find: (key: string): Promise<Receipt | undefined> =>
      db
        .selectFrom('receipts')
        .select(['key', 'request_hash as requestHash', 'id', 'salt', 'answer'])
        .where('key', '=', key)
        .executeTakeFirst(),
    async open({ requestHash, ...receipt }: Receipt, user: string): Promise<void> {
      const expired = new Date(Date.now() - KEPT_MS).toISOString();
      await db.deleteFrom('receipts').where('run_id', 'is', null).where('created_at', '<', expired).execute();
      const row = { ...receipt, request_hash: requestHash, user_name: user, created_at: new Date().toISOString() };
      await db.insertInto('receipts').values(row).execute();
    },
    /** Stores nothing where the run has been deleted meanwhile. */
    async settle(key: string, answer: string, runId: string | undefined): Promise<void> {
      let update = db.updateTable('receipts').set({ answer, run_id: runId }).where('key', '=', key);
      if (runId) update = update.where((eb) => eb.exists(eb.selectFrom('runs').select('id').where('id', '=', runId)));
      await update.execute();
    },
    async remove(key: string): Promise<void> {
      await db.deleteFrom('receipts').where('key', '=', key).execute();
    },
  };
}
