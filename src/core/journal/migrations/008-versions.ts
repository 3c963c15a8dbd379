import type { Migration } from 'kysely';

export const versions: Migration = {
  async up({ schema }) {
    await schema
      .createTable('agent_versions')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('agent', 'text', (column) => column.notNull())
      .addColumn('created_at', 'text', (column) => column.notNull())
      .addColumn('data', 'text', (column) => column.notNull())
      .execute();
    await schema.createIndex('agent_versions_by_agent').on('agent_versions').columns(['agent', 'created_at']).execute();

    await schema
      .createTable('instructions')
      .addColumn('user_name', 'text', (column) => column.notNull().references('users.name').onDelete('cascade'))
      .addColumn('agent', 'text', (column) => column.notNull())
      .addColumn('text', 'text', (column) => column.notNull())
      .addPrimaryKeyConstraint('instructions_key', ['user_name', 'agent'])
      .execute();

    await schema
      .createTable('candidates')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('agent', 'text', (column) => column.notNull())
      .addColumn('status', 'text', (column) => column.notNull())
      .addColumn('reason', 'text')
      .addColumn('share', 'double precision', (column) => column.notNull())
      .addColumn('canary_of', 'text', (column) => column.unique())
      .addColumn('data', 'text', (column) => column.notNull())
      .execute();

    await schema
      .createTable('canary_runs')
      .addColumn('run_id', 'text', (column) => column.primaryKey().references('runs.id').onDelete('cascade'))
      .addColumn('candidate_id', 'text', (column) => column.notNull())
      .addColumn('arm', 'text', (column) => column.notNull())
      .addColumn('share', 'double precision', (column) => column.notNull())
      .addColumn('failed', 'integer', (column) => column.notNull())
      .addColumn('usd', 'double precision', (column) => column.notNull())
      .execute();
    await schema.createIndex('canary_runs_by_candidate').on('canary_runs').column('candidate_id').execute();
  },
};
