import type { CreateTableBuilder, Migration } from 'kysely';

const CALL_COUNTS = ['calls', 'wasted', 'denied'];

export const migration: Migration = {
  async up({ schema }) {
    const ofEndedRun = (name: string, columns: { text: string[]; integer?: string[]; fraction?: string[] }) => {
      const { text, integer = [], fraction = [] } = columns;
      let table: CreateTableBuilder<string, string> = schema
        .createTable(name)
        .addColumn('run_id', 'text', (column) => column.notNull().references('runs.id').onDelete('cascade'))
        .addColumn('scope', 'text');
      const required = (names: string[], type: 'text' | 'integer' | 'double precision'): void => {
        for (const each of names) table = table.addColumn(each, type, (column) => column.notNull());
      };
      required(['agent', 'version', 'ended_at', ...text], 'text');
      required(integer, 'integer');
      required(fraction, 'double precision');
      return table;
    };
    const index = (table: string, name: string, columns: string[]) =>
      schema.createIndex(`${table}_by_${name}`).on(table).columns(columns).execute();

    await ofEndedRun('run_stats', {
      text: ['verdict'],
      integer: ['seq', 'turns', ...CALL_COUNTS, 'guards'],
      fraction: ['usd', 'ms'],
    })
      .addColumn('rating', 'text')
      .addPrimaryKeyConstraint('run_stats_key', ['run_id'])
      .execute();
    await index('run_stats', 'version', ['agent', 'version', 'ended_at']);
    await index('run_stats', 'time', ['ended_at']);

    await ofEndedRun('tool_stats', {
      text: ['tool'],
      integer: [...CALL_COUNTS, 'failed', 'run_turns'],
      fraction: ['ms', 'run_usd'],
    })
      .addPrimaryKeyConstraint('tool_stats_key', ['run_id', 'tool'])
      .execute();
    // It holds every column that the query reads, in the order of its groups, so nothing is sorted or looked up.
    const sums = [...CALL_COUNTS, 'failed', 'ms', 'run_turns', 'run_usd'];
    await index('tool_stats', 'tool', ['tool', 'ended_at', 'scope', 'agent', 'version', ...sums]);

    await ofEndedRun('unmet_requests', { text: ['kind', 'topic', 'text', 'detail'] })
      .addPrimaryKeyConstraint('unmet_requests_key', ['run_id', 'kind', 'topic'])
      .execute();
    await index('unmet_requests', 'topic', ['kind', 'topic', 'run_id']);
  },
};
