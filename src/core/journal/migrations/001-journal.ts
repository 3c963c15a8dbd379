import type { Migration } from 'kysely';
import type { ColumnTypes } from './index.ts';

export const journal = ({ bytes }: ColumnTypes): Migration => ({
  async up({ schema }) {
    await schema
      .createTable('runs')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('seq', 'integer', (column) => column.notNull())
      .addColumn('status', 'text', (column) => column.notNull())
      .addColumn('error_code', 'text')
      .addColumn('agent', 'text', (column) => column.notNull())
      .addColumn('user_name', 'text', (column) => column.notNull())
      .addColumn('scope', 'text')
      .addColumn('parent_id', 'text')
      .addColumn('root_id', 'text', (column) => column.notNull())
      .addColumn('held_key', 'text', (column) => column.unique())
      .addColumn('idempotency_key', 'text', (column) => column.unique())
      .addColumn('request_hash', 'text')
      .addColumn('wake_seq', 'integer')
      .addColumn('created_at', 'text', (column) => column.notNull())
      .addColumn('updated_at', 'text', (column) => column.notNull())
      .addColumn('progress', 'text', (column) => column.notNull())
      .execute();
    for (const column of ['status', 'agent', 'scope', 'parent_id', 'root_id', 'wake_seq']) {
      await schema.createIndex(`runs_by_${column}`).on('runs').columns([column, 'id']).execute();
    }

    const ofRun = (table: string) =>
      schema
        .createTable(table)
        .addColumn('run_id', 'text', (column) => column.notNull().references('runs.id').onDelete('cascade'));

    await ofRun('events')
      .addColumn('seq', 'integer', (column) => column.notNull())
      .addColumn('type', 'text', (column) => column.notNull())
      .addColumn('call_id', 'text')
      .addColumn('at', 'text', (column) => column.notNull())
      .addColumn('data', 'text', (column) => column.notNull())
      .addPrimaryKeyConstraint('events_key', ['run_id', 'seq'])
      .execute();

    await ofRun('run_metadata')
      .addColumn('name', 'text', (column) => column.notNull())
      .addColumn('value', 'text', (column) => column.notNull())
      .addPrimaryKeyConstraint('run_metadata_key', ['run_id', 'name'])
      .execute();
    await schema.createIndex('run_metadata_by_value').on('run_metadata').columns(['name', 'value', 'run_id']).execute();

    await ofRun('approvals')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('seq', 'integer', (column) => column.notNull())
      .addColumn('status', 'text', (column) => column.notNull())
      .addColumn('created_at', 'text', (column) => column.notNull())
      .execute();
    await schema.createIndex('approvals_by_status').on('approvals').columns(['status', 'run_id', 'seq']).execute();
    await schema.createIndex('approvals_by_run').on('approvals').column('run_id').execute();

    // A grant to an agent outlives the run that it was given in.
    let grants = schema
      .createTable('grants')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('scope', 'text');
    for (const name of ['reach', 'covers', 'tool_print', 'run_id', 'agent', 'user_name', 'granted_by', 'created_at']) {
      grants = grants.addColumn(name, 'text', (column) => column.notNull());
    }
    await grants.execute();
    await schema.createIndex('grants_by_run').on('grants').column('run_id').execute();
    await schema.createIndex('grants_by_agent').on('grants').columns(['reach', 'agent']).execute();

    await ofRun('outbox')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('seq', 'integer', (column) => column.notNull())
      .addColumn('due_at', 'text', (column) => column.notNull())
      .execute();
    await schema.createIndex('outbox_by_due_at').on('outbox').column('due_at').execute();

    await ofRun('attachments')
      .addColumn('hash', 'text', (column) => column.notNull())
      .addColumn('bytes', bytes, (column) => column.notNull())
      .addPrimaryKeyConstraint('attachments_key', ['run_id', 'hash'])
      .execute();
  },
});
