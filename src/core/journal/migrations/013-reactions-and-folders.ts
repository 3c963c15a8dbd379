import type { Migration } from 'kysely';
import { createTable, INTEGER } from './tables.ts';

export const reactionsAndFolders: Migration = {
  async up(db) {
    const outbox = db.schema.alterTable('outbox');
    await outbox.addColumn('reaction', 'text').execute();
    await outbox.addColumn('failures', 'integer', (column) => column.notNull().defaultTo(0)).execute();
    await outbox.addColumn('held_at', 'double precision', (column) => column.notNull().defaultTo(0)).execute();
    await outbox.addColumn('hold_ms', 'integer', (column) => column.notNull().defaultTo(0)).execute();

    await createTable(db.schema, 'folders', {
      generation: INTEGER,
      fingerprint: 'text',
      challenge: 'text',
      answer: 'text',
      served: INTEGER,
    });
    const run = await db.selectFrom('runs').select('id').limit(1).executeTakeFirst();
    await db
      .insertInto('folders')
      .values({ generation: 0, served: run ? 1 : 0 })
      .execute();
  },
};
