import type { Store } from '../../core/journal/index.ts';
import type { PageQuery } from '../../core/journal/pages.ts';
import { matching, type RunFilter } from '../../core/journal/runs.ts';
import { parseJson, stringifyJson } from '../../core/run/json.ts';
import type { ProposedCase } from './evaluation.ts';
import type { EvalTables } from './tables.ts';

export function proposedCaseQueries(store: Store) {
  const db = store.db.withTables<EvalTables>();
  return {
    /** A run is proposed once. While it is open, a later reason replaces the earlier one. */
    async propose(proposal: ProposedCase): Promise<void> {
      const data = stringifyJson(proposal);
      await db
        .insertInto('proposed_cases')
        .values({ run_id: proposal.runId, status: 'open', data })
        .onConflict((conflict) => conflict.column('run_id').doUpdateSet({ data }))
        .execute();
    },
    /** Open proposals, of the newest run first. */
    async list(filter: Pick<RunFilter, 'agent' | 'visibleTo'>, { limit, before }: PageQuery): Promise<ProposedCase[]> {
      let query = db
        .selectFrom('proposed_cases')
        .select('data')
        .where('status', '=', 'open')
        .where('run_id', 'in', db.selectFrom('runs').select('id').where(matching(filter)));
      if (before) query = query.where('run_id', '<', before);
      return (await query.orderBy('run_id', 'desc').limit(limit).execute()).map(({ data }) => parseJson(data));
    },
    /** Takes a proposal off the queue. Returns whether it was on it. */
    async settle(runId: string): Promise<boolean> {
      const { numUpdatedRows } = await db
        .updateTable('proposed_cases')
        .set({ status: 'settled' })
        .where('run_id', '=', runId)
        .where('status', '=', 'open')
        .executeTakeFirstOrThrow();
      return numUpdatedRows > 0n;
    },
  };
}
