import type { Migration } from 'kysely';

export const workers: Migration = {
  async up({ schema }) {
    await schema
      .createTable('workers')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('heartbeats', 'integer', (column) => column.notNull())
      .execute();
    await schema.alterTable('runs').addColumn('reserved_usd', 'double precision').execute();
  },
};
