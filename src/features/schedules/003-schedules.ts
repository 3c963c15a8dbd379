import type { Migration } from 'kysely';

export const migration: Migration = {
  async up({ schema }) {
    await schema
      .createTable('schedules')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('scope', 'text')
      .addColumn('data', 'text', (column) => column.notNull())
      .execute();

    await schema
      .createTable('schedule_launches')
      .addColumn('schedule_id', 'text', (column) => column.notNull().references('schedules.id').onDelete('cascade'))
      .addColumn('at', 'text', (column) => column.notNull())
      .addColumn('data', 'text', (column) => column.notNull())
      .addPrimaryKeyConstraint('schedule_launches_key', ['schedule_id', 'at'])
      .execute();
  },
};
