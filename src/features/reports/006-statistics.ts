import type { Migration } from 'kysely';
import { createTable, FRACTION, INTEGER, RUN_ID, TEXT } from '../../core/journal/migrations/tables.ts';

const OF_ENDED_RUN = { run_id: RUN_ID, scope: 'text', agent: TEXT, version: TEXT, ended_at: TEXT };
const CALL_COUNTS = { calls: INTEGER, wasted: INTEGER, denied: INTEGER };

export const migration: Migration = {
  async up({ schema }) {
    const index = (table: string, name: string, columns: string[]) =>
      schema.createIndex(`${table}_by_${name}`).on(table).columns(columns).execute();

    const ofRun = { ...OF_ENDED_RUN, verdict: TEXT, seq: INTEGER, turns: INTEGER, ...CALL_COUNTS, guards: INTEGER };
    await createTable(schema, 'run_stats', { ...ofRun, usd: FRACTION, ms: FRACTION, rating: 'text' }, ['run_id']);
    await index('run_stats', 'version', ['agent', 'version', 'ended_at']);
    await index('run_stats', 'time', ['ended_at']);

    const ofTool = { ...OF_ENDED_RUN, tool: TEXT, ...CALL_COUNTS, failed: INTEGER, run_turns: INTEGER };
    await createTable(schema, 'tool_stats', { ...ofTool, ms: FRACTION, run_usd: FRACTION }, ['run_id', 'tool']);
    // It holds every column that the query reads, in the order of its groups, so nothing is sorted or looked up.
    const sums = [...Object.keys(CALL_COUNTS), 'failed', 'ms', 'run_turns', 'run_usd'];
    await index('tool_stats', 'tool', ['tool', 'ended_at', 'scope', 'agent', 'version', ...sums]);

    const request = { ...OF_ENDED_RUN, kind: TEXT, topic: TEXT, text: TEXT, detail: TEXT };
    await createTable(schema, 'unmet_requests', request, ['run_id', 'kind', 'topic']);
    await index('unmet_requests', 'topic', ['kind', 'topic', 'run_id']);
  },
};
