import type { Store } from '../../core/journal/index.ts';
import { matching, type RunFilter } from '../../core/journal/runs.ts';
import { parseJson, stringifyJson } from '../../core/run/json.ts';
import type { ProposedCase } from './evaluation.ts';
import type { EvalTables } from './tables.ts';

export interface ProposedCaseQueries {
  /** A run is proposed once. While it is open, a later reason replaces the earlier one. */
  propose(proposal: ProposedCase): Promise<void>;
  /** Open proposals, of the newest run first. */
  list(
    filter: Pick<RunFilter, 'agent' | 'visibleTo'>,
    page: { limit: number; before?: string },
  ): Promise<ProposedCase[]>;
  /** Takes a proposal off the queue. Returns whether it was on it. */
  settle(runId: string): Promise<boolean>;
}

export function proposedCaseQueries(store: Store): ProposedCaseQueries {
  const db = store.db.withTables<EvalTables>();
  return {
    async propose(proposal) {
      const data = stringifyJson(proposal);
      await db
        .insertInto('proposed_cases')
        .values({ run_id: proposal.runId, status: 'open', data })
        .onConflict((conflict) => conflict.column('run_id').doUpdateSet({ data }))
        .execute();
    },
    async list(filter, { limit, before }) {
      let query = db
        .selectFrom('proposed_cases')
        .select('data')
        .where('status', '=', 'open')
        .where('run_id', 'in', db.selectFrom('runs').select('id').where(matching(filter)));
      if (before) query = query.where('run_id', '<', before);
      return (await query.orderBy('run_id', 'desc').limit(limit).execute()).map(({ data }) => parseJson(data));
    },
    async settle(runId) {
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
