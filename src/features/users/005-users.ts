import type { Migration } from 'kysely';
import { createTable, KEY, TEXT, USER_NAME } from '../../core/journal/migrations/tables.ts';

export const migration: Migration = {
  async up(db) {
    await createTable(db.schema, 'users', { name: KEY, role: TEXT, scopes: 'text', created_at: TEXT });
    await db
      .insertInto('users')
      .values({ name: 'owner', role: 'owner', created_at: new Date().toISOString() })
      .execute();

    await createTable(db.schema, 'tokens', {
      id: KEY,
      hash: 'text not null unique',
      user_name: USER_NAME,
      label: TEXT,
      holder: TEXT,
      created_at: TEXT,
      expires_at: 'text',
    });
    await db.schema.createIndex('tokens_by_user').on('tokens').columns(['user_name', 'id']).execute();
    await db.schema.createIndex('tokens_by_expiry').on('tokens').column('expires_at').execute();
  },
};
