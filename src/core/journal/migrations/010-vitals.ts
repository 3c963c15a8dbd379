import { randomBytes } from 'node:crypto';
import type { Migration } from 'kysely';
import { createTable, KEY } from './tables.ts';

export const vitals: Migration = {
  async up(db) {
    await createTable(db.schema, 'vitals', { id: KEY, probed_at: 'text' });
    await db
      .insertInto('vitals')
      .values({ id: randomBytes(4).toString('hex') })
      .execute();
  },
};
