import { randomBytes } from 'node:crypto';
import type { Migration } from 'kysely';

export const vitals: Migration = {
  async up(db) {
    await db.schema
      .createTable('vitals')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('probed_at', 'text')
      .execute();
    await db
      .insertInto('vitals')
      .values({ id: randomBytes(4).toString('hex') })
      .execute();
  },
};
