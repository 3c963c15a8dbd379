import type { Migration } from 'kysely';
import { createTable, INTEGER, KEY, RUN_ID, TEXT } from '../../core/journal/migrations/tables.ts';

export const migration: Migration = {
  async up({ schema }) {
    await createTable(schema, 'webhooks', {
      id: KEY,
      user_name: TEXT,
      scope: 'text',
      settings: TEXT,
      secret: TEXT,
      created_at: TEXT,
    });

    await createTable(schema, 'deliveries', {
      id: KEY,
      webhook_id: 'text not null references webhooks (id) on delete cascade',
      run_id: RUN_ID,
      type: TEXT,
      body: 'text',
      status: TEXT,
      attempts: INTEGER,
      response_status: 'integer',
      error: 'text',
      created_at: TEXT,
      updated_at: TEXT,
    });
    await schema.createIndex('deliveries_by_webhook').on('deliveries').columns(['webhook_id', 'id']).execute();
    await schema.createIndex('deliveries_by_run').on('deliveries').column('run_id').execute();
    await schema.createIndex('deliveries_by_status').on('deliveries').columns(['status', 'updated_at']).execute();
  },
};
