import type { Migration } from 'kysely';

export const evaluations: Migration = {
  async up({ schema }) {
    await schema.alterTable('runs').addColumn('trial_id', 'text').execute();
    await schema
      .createIndex('runs_by_trial_id')
      .on('runs')
      .column('trial_id')
      .where('trial_id', 'is not', null)
      .execute();

    await schema
      .createTable('evaluations')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('agent', 'text', (column) => column.notNull())
      .addColumn('status', 'text', (column) => column.notNull())
      .addColumn('plan', 'text', (column) => column.notNull())
      .addColumn('gate', 'text')
      .execute();
    for (const column of ['agent', 'status']) {
      await schema.createIndex(`evaluations_by_${column}`).on('evaluations').columns([column, 'id']).execute();
    }

    const ofEvaluation = (table: string) =>
      schema
        .createTable(table)
        .addColumn('evaluation_id', 'text', (column) =>
          column.notNull().references('evaluations.id').onDelete('cascade'),
        )
        .addColumn('position', 'integer', (column) => column.notNull())
        .addPrimaryKeyConstraint(`${table}_key`, ['evaluation_id', 'position']);

    await ofEvaluation('evaluation_cases')
      .addColumn('data', 'text', (column) => column.notNull())
      .execute();

    await ofEvaluation('trials')
      .addColumn('usd', 'double precision', (column) => column.notNull())
      .addColumn('verdict', 'text')
      .addColumn('result', 'text')
      .execute();

    await schema
      .createTable('proposed_cases')
      .addColumn('run_id', 'text', (column) => column.primaryKey().references('runs.id').onDelete('cascade'))
      .addColumn('status', 'text', (column) => column.notNull())
      .addColumn('data', 'text', (column) => column.notNull())
      .execute();
    await schema.createIndex('proposed_cases_by_status').on('proposed_cases').columns(['status', 'run_id']).execute();
  },
};
