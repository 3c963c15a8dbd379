import type { Migration } from 'kysely';
import { createTable, FRACTION, INTEGER, KEY, TEXT, USER_NAME } from '../../core/journal/migrations/tables.ts';

/** It also makes the tables of candidates, which belong to evaluations. That feature depends on this one. */
export const migration: Migration = {
  async up({ schema }) {
    await createTable(schema, 'agent_versions', { id: KEY, agent: TEXT, created_at: TEXT, data: TEXT });
    await schema.createIndex('agent_versions_by_agent').on('agent_versions').columns(['agent', 'created_at']).execute();

    const instruction = { user_name: USER_NAME, agent: TEXT, text: TEXT };
    await createTable(schema, 'instructions', instruction, ['user_name', 'agent']);

    await createTable(schema, 'candidates', {
      id: KEY,
      agent: TEXT,
      status: TEXT,
      reason: 'text',
      share: FRACTION,
      canary_of: 'text unique',
      data: TEXT,
    });

    await createTable(schema, 'canary_runs', {
      run_id: 'text primary key references runs (id) on delete cascade',
      candidate_id: TEXT,
      arm: TEXT,
      share: FRACTION,
      failed: INTEGER,
      usd: FRACTION,
    });
    await schema.createIndex('canary_runs_by_candidate').on('canary_runs').column('candidate_id').execute();
  },
};
