import type { Store } from '../../core/journal/index.ts';
import type { PageQuery } from '../../core/journal/pages.ts';
import type { Database } from '../../core/journal/schema.ts';
import { parseJson } from '../../core/run/json.ts';
import { storedJson } from '../../core/run/redaction.ts';
import { type Progress, UNFINISHED } from '../../core/run/run.ts';
import type { EvalCase } from './case.ts';
import type { Evaluation, EvaluationPlan, Gate, TrialResult } from './evaluation.ts';
import type { EvalTables } from './tables.ts';

export interface StoredEvaluation extends EvaluationPlan, Pick<Evaluation, 'status' | 'gate'> {}

export interface TrialTotals {
  usd: number;
  done: number;
  passed: number;
  failed: number;
}

type Filter = PageQuery & { agent?: string; status?: Evaluation['status'] };

function toEvaluation({ plan, status, gate }: EvalTables['evaluations']): StoredEvaluation {
  return { ...parseJson(plan), status, gate: gate && parseJson(gate) };
}

export function evaluationQueries(store: Store) {
  const db = store.db.withTables<EvalTables>();
  const { redact } = store;
  const evaluations = db.selectFrom('evaluations');
  const trialsOf = (id: string) => db.selectFrom('trials').where('evaluation_id', '=', id);
  const json = (value: unknown): string => storedJson(value, redact);

  return {
    /** `also` writes in the same transaction. */
    add: (plan: EvaluationPlan, cases: EvalCase[], also?: (db: Database) => Promise<void>): Promise<void> =>
      db.transaction().execute(async (trx) => {
        const { id, agent } = plan;
        const row = { id, agent, status: 'running', plan: json(plan) } as const;
        await trx.insertInto('evaluations').values(row).execute();
        const caseRows = cases.map((each, position) => ({ evaluation_id: id, position, data: json(each) }));
        for (const each of caseRows) await trx.insertInto('evaluation_cases').values(each).execute();
        await also?.(trx);
      }),
    async find(id: string): Promise<StoredEvaluation | undefined> {
      const row = await evaluations.selectAll().where('id', '=', id).executeTakeFirst();
      return row && toEvaluation(row);
    },
    /** Newest first. */
    async list({ agent, status, limit, before }: Filter): Promise<StoredEvaluation[]> {
      let query = evaluations.selectAll().orderBy('id', 'desc').limit(limit);
      if (agent) query = query.where('agent', '=', agent);
      if (status) query = query.where('status', '=', status);
      if (before) query = query.where('id', '<', before);
      return (await query.execute()).map(toEvaluation);
    },
    isRunning: async (id: string): Promise<boolean> =>
      (await evaluations.select('status').where('id', '=', id).executeTakeFirst())?.status === 'running',
    /** Ends an evaluation that is still running. */
    async end(id: string, status: Evaluation['status'], gate: Gate): Promise<void> {
      const running = db.updateTable('evaluations').where('id', '=', id).where('status', '=', 'running');
      await running.set({ status, gate: json(gate) }).execute();
    },
    async remove(id: string): Promise<void> {
      await db.deleteFrom('evaluations').where('id', '=', id).execute();
    },
    async caseAt(id: string, position: number): Promise<EvalCase> {
      const cases = db.selectFrom('evaluation_cases').select('data').where('evaluation_id', '=', id);
      return parseJson((await cases.where('position', '=', position).executeTakeFirstOrThrow()).data);
    },
    async totals(id: string): Promise<TrialTotals> {
      const rows = await trialsOf(id)
        .select(({ fn }) => ['verdict', fn.countAll().as('trials'), fn.sum('usd').as('usd')])
        .groupBy('verdict')
        .execute();
      const totals: TrialTotals = { usd: 0, done: 0, passed: 0, failed: 0 };
      for (const { verdict, trials, usd } of rows) {
        totals.usd += Number(usd);
        if (verdict) totals.done += Number(trials);
        if (verdict === 'passed' || verdict === 'failed') totals[verdict] = Number(trials);
      }
      return totals;
    },
    /** The results so far, by position. */
    async results(id: string): Promise<Map<number, TrialResult>> {
      const rows = await trialsOf(id).select(['position', 'result']).execute();
      return new Map(rows.flatMap(({ position, result }) => (result ? [[position, parseJson(result)]] : [])));
    },
    hasResult: async (id: string, position: number): Promise<boolean> =>
      !!(await trialsOf(id).select('verdict').where('position', '=', position).executeTakeFirst())?.verdict,
    /** Records what a trial has cost so far and, at its end, its result. Only the first result counts. */
    async noteTrial(id: string, position: number, usd: number, result?: TrialResult): Promise<void> {
      const change = { usd, verdict: result?.verdict ?? null, result: result ? json(result) : null };
      await db
        .insertInto('trials')
        .values({ evaluation_id: id, position, ...change })
        .onConflict((conflict) =>
          conflict.columns(['evaluation_id', 'position']).doUpdateSet(change).where('trials.verdict', 'is', null),
        )
        .execute();
    },
    /** The ids of an evaluation's trials that have a run under way. */
    async liveTrials(id: string): Promise<string[]> {
      const rows = await db
        .selectFrom('runs')
        .select('trial_id')
        .distinct()
        .where('status', 'in', UNFINISHED)
        .where('trial_id', 'like', `${id}-%`)
        .execute();
      return rows.flatMap(({ trial_id }) => trial_id ?? []);
    },
    /** A trial's run, and after it its sub-agents. */
    async runsOf(trialId: string): Promise<(Progress & { id: string })[]> {
      const ofTrial = db.selectFrom('runs').where('trial_id', '=', trialId);
      const rows = await ofTrial.select(['id', 'progress']).orderBy('id').execute();
      return rows.map(({ id, progress }) => ({ id, ...parseJson(progress) }));
    },
  };
}
