import type { Migration } from 'kysely';
import { createTable, INTEGER, KEY } from './tables.ts';

export const workers: Migration = {
  async up({ schema }) {
    await createTable(schema, 'workers', { id: KEY, heartbeats: INTEGER });
    await schema.alterTable('runs').addColumn('reserved_usd', 'double precision').execute();
  },
};
