import { ulid } from 'ulid';
import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import { defineOperation, invoke, type Operation, type OperationContext } from '../../core/operations/operation.ts';
import { assertMaySetLimits, filterOf, RunFilterInput, runOperations } from '../../core/operations/runs.ts';
import { checkLimits } from '../../core/operations/start-run.ts';
import { hasRole } from '../../core/run/actor.ts';
import { Limits } from '../../core/run/agent.ts';
import { ifProblem, Problem } from '../../core/run/problem.ts';
import { type Status, UNFINISHED } from '../../core/run/run.ts';
import { startOnce } from '../../core/temporal/client.ts';
import type { BulkAction } from './workflows.ts';

/** Keeps the list of ids, and the history of the workflow that works through it, well within Temporal's limits. */
const MOST_RUNS = 10_000;
const MOST_SECONDS = 2000;

const APPLIES_TO: Record<BulkAction['operation'], Status[]> = {
  'runs.resume': ['paused', 'failed'],
  'runs.cancel': UNFINISHED,
};

const BulkRequest = RunFilterInput.extend({
  dryRun: z.boolean().default(false).describe('Only say which runs it would be.'),
  perSecond: z.int().min(1).max(100).default(10).describe('How many runs are acted on each second.'),
});

const BulkReceipt = z.object({
  matched: z.number(),
  runIds: z.array(z.string()).describe('The runs that are acted on, oldest first.'),
  more: z.boolean().describe('More runs matched than one request takes. Send it again once these are done.'),
  seconds: z.number().describe('About how long it takes.'),
  dryRun: z.boolean(),
});

async function actOnMany(
  context: OperationContext,
  operation: BulkAction['operation'],
  { dryRun, perSecond, limits, ...filter }: z.output<typeof BulkRequest> & Pick<BulkAction, 'limits'>,
): Promise<z.infer<typeof BulkReceipt>> {
  const { store, temporal, caller } = context;
  if (!dryRun && Object.values(filter).flat().length === 0) {
    throw new Problem('invalid_input', 'Give at least one filter, such as status, so that no slip reaches every run.');
  }
  const requestedAt = new Date().toISOString();
  const status = APPLIES_TO[operation].filter((each) => filter.status?.includes(each) ?? true);
  const user = hasRole(caller, 'approver') ? filter.user : caller.user;
  const canMatch = status.length > 0 && (filter.user ?? user) === user;
  const matched = canMatch ? await store.runs.ids({ ...filterOf(context, filter), status, user }) : [];
  const runIds = matched.slice(0, Math.min(MOST_RUNS, perSecond * MOST_SECONDS));
  const action: BulkAction = { operation, runIds, limits, perSecond, caller, requestedAt };
  const workflowId = `bulk_${ulid().toLowerCase()}`;
  if (!dryRun && runIds.length > 0) await startOnce(temporal, 'actOnMany', action, { workflowId });
  const seconds = Math.ceil(runIds.length / perSecond);
  return { matched: matched.length, runIds, more: matched.length > runIds.length, seconds, dryRun };
}

/** Does to each run what a request for it alone would. A refusal is noted in its journal. */
export async function actOnRuns(
  core: Core,
  { operation, runIds, limits, caller, requestedAt }: BulkAction,
  { signal, isRetry }: { signal: AbortSignal; isRetry: boolean },
): Promise<void> {
  const { store } = core;
  const single = runOperations.find(({ name }) => name === operation) as Operation;
  async function actOn(id: string): Promise<void> {
    const run = await store.runs.find(id);
    if (!run || !APPLIES_TO[operation].includes(run.status)) return;
    // The attempt before may have resumed it, and it may have failed again since.
    if (isRetry && operation === 'runs.resume' && run.updatedAt > requestedAt) return;
    await invoke(single, { id, ...(limits && { limits }) }, { ...core, caller, signal }).catch((error) => {
      if (!(error instanceof Problem)) throw error;
      return store.journal.update(id, (tx) => tx.emit('signal.refused', { cause: `${operation}: ${error.message}` }));
    });
  }
  await Promise.all(runIds.map((id) => actOn(id).catch(ifProblem)));
}

export const bulkOperations = [
  defineOperation({
    name: 'runs.resumeMany',
    description: 'Resume every paused or failed run that a filter finds, a few each second.',
    route: 'POST /v1/runs/resume',
    input: BulkRequest.extend({ limits: Limits.partial().optional().describe("Replace each run's.") }),
    output: BulkReceipt,
    effect: 'external',
    role: 'member',
    handler(request, context) {
      assertMaySetLimits(context, request.limits);
      checkLimits(context, request.limits);
      return actOnMany(context, 'runs.resume', request);
    },
  }),
  defineOperation({
    name: 'runs.cancelMany',
    description: 'Cancel every unfinished run that a filter finds, a few each second.',
    route: 'POST /v1/runs/cancel',
    input: BulkRequest,
    output: BulkReceipt,
    effect: 'external',
    role: 'member',
    handler: (request, context) => actOnMany(context, 'runs.cancel', request),
  }),
] as const;
