import type { Migration } from 'kysely';
import type { ColumnTypes } from './index.ts';
import { createTable, INTEGER, KEY, RUN_ID, TEXT } from './tables.ts';

export const journal = ({ bytes }: ColumnTypes): Migration => ({
  async up({ schema }) {
    await createTable(schema, 'runs', {
      id: KEY,
      seq: INTEGER,
      status: TEXT,
      error_code: 'text',
      agent: TEXT,
      user_name: TEXT,
      scope: 'text',
      parent_id: 'text',
      root_id: TEXT,
      held_key: 'text unique',
      idempotency_key: 'text unique',
      request_hash: 'text',
      wake_seq: 'integer',
      created_at: TEXT,
      updated_at: TEXT,
      progress: TEXT,
    });
    for (const column of ['status', 'agent', 'scope', 'parent_id', 'root_id', 'wake_seq']) {
      await schema.createIndex(`runs_by_${column}`).on('runs').columns([column, 'id']).execute();
    }

    const event = { run_id: RUN_ID, seq: INTEGER, type: TEXT, call_id: 'text', at: TEXT, data: TEXT };
    await createTable(schema, 'events', event, ['run_id', 'seq']);

    await createTable(schema, 'run_metadata', { run_id: RUN_ID, name: TEXT, value: TEXT }, ['run_id', 'name']);
    await schema.createIndex('run_metadata_by_value').on('run_metadata').columns(['name', 'value', 'run_id']).execute();

    await createTable(schema, 'approvals', { run_id: RUN_ID, id: KEY, seq: INTEGER, status: TEXT, created_at: TEXT });
    await schema.createIndex('approvals_by_status').on('approvals').columns(['status', 'run_id', 'seq']).execute();
    await schema.createIndex('approvals_by_run').on('approvals').column('run_id').execute();

    // A grant to an agent outlives the run that it was given in.
    await createTable(schema, 'grants', {
      id: KEY,
      scope: 'text',
      reach: TEXT,
      covers: TEXT,
      tool_print: TEXT,
      run_id: TEXT,
      agent: TEXT,
      user_name: TEXT,
      granted_by: TEXT,
      created_at: TEXT,
    });
    await schema.createIndex('grants_by_run').on('grants').column('run_id').execute();
    await schema.createIndex('grants_by_agent').on('grants').columns(['reach', 'agent']).execute();

    await createTable(schema, 'outbox', { run_id: RUN_ID, id: KEY, seq: INTEGER, due_at: TEXT });
    await schema.createIndex('outbox_by_due_at').on('outbox').column('due_at').execute();

    const attachment = { run_id: RUN_ID, hash: TEXT, bytes: `${bytes} not null` };
    await createTable(schema, 'attachments', attachment, ['run_id', 'hash']);
  },
});
