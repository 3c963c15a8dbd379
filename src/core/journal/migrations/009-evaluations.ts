import type { Migration } from 'kysely';
import { createTable, FRACTION, INTEGER, KEY, TEXT } from './tables.ts';

export const evaluations: Migration = {
  async up({ schema }) {
    await schema.alterTable('runs').addColumn('trial_id', 'text').execute();
    const byTrial = schema.createIndex('runs_by_trial_id').on('runs').column('trial_id');
    await byTrial.where('trial_id', 'is not', null).execute();

    await createTable(schema, 'evaluations', { id: KEY, agent: TEXT, status: TEXT, plan: TEXT, gate: 'text' });
    for (const column of ['agent', 'status']) {
      await schema.createIndex(`evaluations_by_${column}`).on('evaluations').columns([column, 'id']).execute();
    }

    const ofEvaluation = {
      evaluation_id: 'text not null references evaluations (id) on delete cascade',
      position: INTEGER,
    };
    const key = ['evaluation_id', 'position'];
    await createTable(schema, 'evaluation_cases', { ...ofEvaluation, data: TEXT }, key);
    await createTable(schema, 'trials', { ...ofEvaluation, usd: FRACTION, verdict: 'text', result: 'text' }, key);

    await createTable(schema, 'proposed_cases', {
      run_id: 'text primary key references runs (id) on delete cascade',
      status: TEXT,
      data: TEXT,
    });
    await schema.createIndex('proposed_cases_by_status').on('proposed_cases').columns(['status', 'run_id']).execute();
  },
};
