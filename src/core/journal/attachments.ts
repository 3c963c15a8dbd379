import { hash } from 'node:crypto';
import { notFound } from '../run/problem.ts';
import type { Database } from './schema.ts';

export type Attachments = ReturnType<typeof createAttachments>;

export function createAttachments(db: Database) {
  return {
    /** Keeps bytes with a run, and returns the name to get them by. */
    async put(runId: string, bytes: Buffer): Promise<string> {
      const name = hash('sha256', bytes);
      await db
        .insertInto('attachments')
        .values({ run_id: runId, hash: name, bytes })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      return name;
    },
    async get(runId: string, name: string): Promise<Buffer> {
      const ofRun = db.selectFrom('attachments').where('run_id', '=', runId);
      const row = await ofRun.select('bytes').where('hash', '=', name).executeTakeFirst();
      if (!row) throw notFound('attachment', name);
      return row.bytes;
    },
  };
}
