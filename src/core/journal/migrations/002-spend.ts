import type { Migration } from 'kysely';

/** Spend, which stays on record when its run is deleted, and what deleting a run needs to know. */
export const spend: Migration = {
  async up({ schema }) {
    let calls = schema.createTable('spend').addColumn('run_id', 'text').addColumn('scope', 'text');
    for (const name of ['at', 'agent', 'model', 'user_name']) {
      calls = calls.addColumn(name, 'text', (column) => column.notNull());
    }
    for (const name of ['input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens', 'estimated']) {
      calls = calls.addColumn(name, 'integer', (column) => column.notNull());
    }
    await calls.addColumn('usd', 'double precision', (column) => column.notNull()).execute();
    await schema.createIndex('spend_by_time').on('spend').column('at').execute();
    await schema.createIndex('spend_by_user').on('spend').columns(['user_name', 'at', 'usd']).execute();

    await schema
      .createTable('spend_metadata')
      .addColumn('run_id', 'text', (column) => column.notNull())
      .addColumn('name', 'text', (column) => column.notNull())
      .addColumn('value', 'text', (column) => column.notNull())
      .addPrimaryKeyConstraint('spend_metadata_key', ['run_id', 'name'])
      .execute();

    await schema
      .createTable('run_contents')
      .addColumn('run_id', 'text', (column) => column.notNull().references('runs.id').onDelete('cascade'))
      .addColumn('hash', 'text', (column) => column.notNull())
      .addPrimaryKeyConstraint('run_contents_key', ['run_id', 'hash'])
      .execute();
    await schema.createIndex('run_contents_by_hash').on('run_contents').column('hash').execute();

    await schema
      .createTable('remains')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('data', 'text', (column) => column.notNull())
      .execute();
  },
};
