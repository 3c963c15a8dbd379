import type { Migration } from 'kysely';
import { createTable, FRACTION, INTEGER, KEY, RUN_ID, TEXT } from './tables.ts';

/** Spend, which stays on record when its run is deleted, and what deleting a run needs to know. */
export const spend: Migration = {
  async up({ schema }) {
    await createTable(schema, 'spend', {
      run_id: 'text',
      scope: 'text',
      at: TEXT,
      agent: TEXT,
      model: TEXT,
      user_name: TEXT,
      input_tokens: INTEGER,
      output_tokens: INTEGER,
      cache_read_tokens: INTEGER,
      cache_write_tokens: INTEGER,
      estimated: INTEGER,
      usd: FRACTION,
    });
    await schema.createIndex('spend_by_time').on('spend').column('at').execute();
    await schema.createIndex('spend_by_user').on('spend').columns(['user_name', 'at', 'usd']).execute();

    await createTable(schema, 'spend_metadata', { run_id: TEXT, name: TEXT, value: TEXT }, ['run_id', 'name']);

    await createTable(schema, 'run_contents', { run_id: RUN_ID, hash: TEXT }, ['run_id', 'hash']);
    await schema.createIndex('run_contents_by_hash').on('run_contents').column('hash').execute();

    await createTable(schema, 'remains', { id: KEY, data: TEXT });
  },
};
