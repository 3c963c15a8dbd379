import { z } from 'zod';
import type { PageQuery } from '../../core/journal/pages.ts';
import { currentVersion } from '../../core/operations/agent-versions.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageOf, readPage } from '../../core/operations/paging.ts';
import { Name } from '../../core/run/agent.ts';
import { conflict, notFound } from '../../core/run/problem.ts';
import { assertUnscoped } from '../versions/index.ts';
import { passRate } from './estimates.ts';
import {
  concludeEvaluation,
  Effort,
  newEvaluationId,
  planEvaluation,
  Selection,
  saveBaseline,
  startEvaluationWorkflow,
} from './evaluating.ts';
import { Evaluation, EvaluationReport } from './evaluation.ts';
import { evaluationQueries, type StoredEvaluation } from './evaluation-queries.ts';
import { mixOf, scoreCases, trialCount } from './scores.ts';

const OneEvaluation = z.strictObject({ id: Id });

async function getEvaluation(context: OperationContext, id: string): Promise<StoredEvaluation> {
  assertUnscoped(context);
  return (await evaluationQueries(context.store).find(id)) ?? Promise.reject(notFound('evaluation', id));
}

async function summarise({ store }: OperationContext, stored: StoredEvaluation): Promise<Evaluation> {
  const { usd, done, passed, failed } = await evaluationQueries(store).totals(stored.id);
  const progress = { done, total: trialCount(stored) };
  return Evaluation.parse({ ...stored, usd, progress, passRate: passRate(passed, passed + failed) });
}

const describe = async (context: OperationContext, id: string): Promise<Evaluation> =>
  summarise(context, await getEvaluation(context, id));

export const evalOperations = [
  defineOperation({
    name: 'evals.create',
    description:
      "Run an agent's cases in throwaway workspaces, and compare the results with its baseline. It costs money.",
    route: 'POST /v1/evals',
    status: 201,
    input: z.strictObject({ agent: Name, ...Effort.shape, ...Selection.shape }),
    output: Evaluation,
    effect: 'external',
    role: 'member',
    async handler({ agent, ...request }, context) {
      assertUnscoped(context);
      const { plan, cases } = await planEvaluation(context, await currentVersion(context, agent), request);
      await evaluationQueries(context.store).add(plan, cases);
      await startEvaluationWorkflow(context, plan);
      return describe(context, plan.id);
    },
    async recall(_, context) {
      const id = newEvaluationId(context);
      return (await evaluationQueries(context.store).find(id)) && describe(context, id);
    },
  }),
  defineOperation({
    name: 'evals.list',
    description: 'List evaluations, newest first.',
    route: 'GET /v1/evals',
    input: z.strictObject({ agent: Name.optional(), ...PageInput }),
    output: pageOf(Evaluation),
    effect: 'read',
    role: 'viewer',
    async handler({ agent, limit, cursor }, context) {
      assertUnscoped(context);
      const query = (rows: PageQuery) => evaluationQueries(context.store).list({ agent, ...rows });
      const page = await readPage({ limit, cursor }, query, ({ id }) => id);
      return { ...page, data: await Promise.all(page.data.map((stored) => summarise(context, stored))) };
    },
  }),
  defineOperation({
    name: 'evals.get',
    description: "Get an evaluation's progress, cost and gate.",
    route: 'GET /v1/evals/:id',
    input: OneEvaluation,
    output: Evaluation,
    effect: 'read',
    role: 'viewer',
    handler: ({ id }, context) => describe(context, id),
  }),
  defineOperation({
    name: 'evals.report',
    description:
      "Get an evaluation case by case: pass rates, cost, wasted calls, and each trial's run and missed checks.",
    route: 'GET /v1/evals/:id/report',
    input: OneEvaluation,
    output: EvaluationReport,
    effect: 'read',
    role: 'viewer',
    async handler({ id }, context) {
      const stored = await getEvaluation(context, id);
      const cases = scoreCases(stored, await evaluationQueries(context.store).results(id));
      return { ...(await summarise(context, stored)), mix: mixOf(cases), cases };
    },
  }),
  defineOperation({
    name: 'evals.cancel',
    description: 'Stop an evaluation and its trials. Its gate fails.',
    route: 'POST /v1/evals/:id/cancel',
    input: OneEvaluation,
    output: Evaluation,
    effect: 'external',
    role: 'member',
    async handler({ id }, context) {
      const { status } = await getEvaluation(context, id);
      if (status === 'completed') throw conflict('wrong_status', 'The evaluation has already ended.');
      await concludeEvaluation(context, id, 'cancelled');
      return describe(context, id);
    },
  }),
  defineOperation({
    name: 'evals.baseline',
    description: "Make an evaluation the agent's baseline, in evals/AGENT/baseline.json.",
    route: 'POST /v1/evals/:id/baseline',
    input: OneEvaluation,
    output: z.object({ path: z.string() }),
    effect: 'external',
    role: 'approver',
    humanOnly: 'It sets the bar that candidates must meet.',
    handler: async ({ id }, context) => ({ path: await saveBaseline(context, await getEvaluation(context, id)) }),
  }),
  defineOperation({
    name: 'evals.delete',
    description: "Delete an evaluation that has ended. Its trials' runs and the baseline are kept.",
    route: 'DELETE /v1/evals/:id',
    input: OneEvaluation,
    output: OneEvaluation,
    effect: 'external',
    role: 'approver',
    async handler({ id }, context) {
      const { status } = await getEvaluation(context, id);
      if (status === 'running')
        throw conflict('wrong_status', 'The evaluation is running.', { hint: 'Cancel it first.' });
      await evaluationQueries(context.store).remove(id);
      return { id };
    },
  }),
] as const;
