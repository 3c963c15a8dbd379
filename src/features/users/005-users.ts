import type { Migration } from 'kysely';

export const migration: Migration = {
  async up(db) {
    await db.schema
      .createTable('users')
      .addColumn('name', 'text', (column) => column.primaryKey())
      .addColumn('role', 'text', (column) => column.notNull())
      .addColumn('scopes', 'text')
      .addColumn('created_at', 'text', (column) => column.notNull())
      .execute();
    await db
      .insertInto('users')
      .values({ name: 'owner', role: 'owner', created_at: new Date().toISOString() })
      .execute();

    await db.schema
      .createTable('tokens')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('hash', 'text', (column) => column.notNull().unique())
      .addColumn('user_name', 'text', (column) => column.notNull().references('users.name').onDelete('cascade'))
      .addColumn('label', 'text', (column) => column.notNull())
      .addColumn('holder', 'text', (column) => column.notNull())
      .addColumn('created_at', 'text', (column) => column.notNull())
      .addColumn('expires_at', 'text')
      .execute();
    await db.schema.createIndex('tokens_by_user').on('tokens').columns(['user_name', 'id']).execute();
    await db.schema.createIndex('tokens_by_expiry').on('tokens').column('expires_at').execute();
  },
};
