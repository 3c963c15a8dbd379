import type { Migration } from 'kysely';
import { createTable, KEY, TEXT } from '../../core/journal/migrations/tables.ts';

export const migration: Migration = {
  async up({ schema }) {
    await createTable(schema, 'schedules', { id: KEY, scope: 'text', data: TEXT });

    const launch = { schedule_id: 'text not null references schedules (id) on delete cascade', at: TEXT, data: TEXT };
    await createTable(schema, 'schedule_launches', launch, ['schedule_id', 'at']);
  },
};
