import type { Store } from '../../core/journal/index.ts';
import type { PageQuery } from '../../core/journal/pages.ts';
import type { Database } from '../../core/journal/schema.ts';
import { parseJson, stringifyJson } from '../../core/run/json.ts';
import type { CanaryDraw } from '../../core/run/version.ts';
import type { Tally } from './canary.ts';
import type { Candidate } from './candidate.ts';
import type { EvalTables } from './tables.ts';

type Change = Partial<Pick<Candidate, 'status' | 'reason' | 'share' | 'tippedBy'>>;

type Filter = PageQuery & { agent?: string; status?: Candidate['status'][] };

function toCandidate({ data, status, reason, share }: EvalTables['candidates']): Candidate {
  return { ...parseJson(data), status, reason, share };
}

export function candidateQueries(store: Store) {
  const db = store.db.withTables<EvalTables>();
  const candidates = db.selectFrom('candidates').selectAll();
  async function findBy(column: 'id' | 'canary_of', value: string): Promise<Candidate | undefined> {
    const row = await candidates.where(column, '=', value).executeTakeFirst();
    return row && toCandidate(row);
  }

  return {
    /** `db` is the transaction that stores the candidate's evaluation. */
    async add(trx: Database, { status, reason, share, ...fixed }: Candidate): Promise<void> {
      const row = { id: fixed.id, agent: fixed.agent, status, reason, share, data: stringifyJson(fixed) };
      await trx.withTables<EvalTables>().insertInto('candidates').values(row).execute();
    },
    find: (id: string): Promise<Candidate | undefined> => findBy('id', id),
    canaryOf: (agent: string): Promise<Candidate | undefined> => findBy('canary_of', agent),
    /** Newest first. */
    async list({ agent, status, limit, before }: Filter): Promise<Candidate[]> {
      let query = candidates.orderBy('id', 'desc').limit(limit);
      if (agent) query = query.where('agent', '=', agent);
      if (status) query = query.where('status', 'in', status);
      if (before) query = query.where('id', '<', before);
      return (await query.execute()).map(toCandidate);
    },
    /** Changes a candidate only while it has one of the statuses. Returns whether it did. */
    async change(candidate: Candidate, from: Candidate['status'][], { tippedBy, ...change }: Change): Promise<boolean> {
      const { id, agent } = candidate;
      const data = tippedBy && stringifyJson({ ...candidate, tippedBy });
      const { numUpdatedRows } = await db
        .updateTable('candidates')
        .set({ ...change, data, ...(change.status && { canary_of: change.status === 'canary' ? agent : null }) })
        .where('id', '=', id)
        .where('status', 'in', from)
        .executeTakeFirstOrThrow();
      return numUpdatedRows > 0n;
    },
    async remove(id: string): Promise<void> {
      await db.deleteFrom('canary_runs').where('candidate_id', '=', id).execute();
      await db.deleteFrom('candidates').where('id', '=', id).execute();
    },
    /** Records the outcome of a canary's run, replacing any earlier one. */
    async score(
      runId: string,
      { candidateId, arm, share }: CanaryDraw,
      { failed, usd }: { failed: boolean; usd: number },
    ): Promise<void> {
      const outcome = { failed: Number(failed), usd };
      await db
        .insertInto('canary_runs')
        .values({ run_id: runId, candidate_id: candidateId, arm, share, ...outcome })
        .onConflict((conflict) => conflict.column('run_id').doUpdateSet(outcome))
        .execute();
    },
    async tallies(candidateId: string): Promise<Tally[]> {
      const rows = await db
        .selectFrom('canary_runs')
        .select(['arm', 'share'])
        .select(({ fn }) => [fn.countAll().as('runs'), fn.sum('failed').as('failed'), fn.sum('usd').as('usd')])
        .where('candidate_id', '=', candidateId)
        .groupBy(['arm', 'share'])
        .execute();
      return rows.map((row) => ({ ...row, runs: Number(row.runs), failed: Number(row.failed), usd: Number(row.usd) }));
    },
  };
}
