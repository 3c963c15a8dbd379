import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  type LocalActivityOptions,
  proxyActivities,
  proxyLocalActivities,
  workflowInfo,
} from '@temporalio/workflow';
import type { DueCall, Position, RunActivities, Step, StepOf } from '../core/run/protocol.ts';

// Activities enforce their own retry limits, so Temporal retries without limit after a crash or a store outage.
const retry = { initialInterval: '100ms', maximumInterval: '10s' } as const;
const REMOTE: ActivityOptions = { retry, startToCloseTimeout: '25h', heartbeatTimeout: '5s' };
const LOCAL: LocalActivityOptions = { retry, startToCloseTimeout: '5m' };

const remote = (options: ActivityOptions): RunActivities => proxyActivities<RunActivities>({ ...REMOTE, ...options });
const local = (summary: string): RunActivities => proxyLocalActivities<RunActivities>({ ...LOCAL, summary });

export function readJournal({ at }: Step): Promise<Step> {
  return local('Read the journal').readJournal({ at, firstExecution: workflowInfo().originalExecutionRunId });
}

export function askModel({ at, turn }: StepOf<'think'>): Promise<Step> {
  const cancellationType = ActivityCancellationType.TRY_CANCEL;
  return remote({ summary: `Turn ${turn}`, cancellationType }).askModel({ at });
}

function runTool(at: Position, { id, label, local: activity }: DueCall): ReturnType<RunActivities['runTool']> {
  const input = { at, callId: id };
  if (activity) return local(label)[activity](input);
  // A cancel waits for the call, so that no effect outlives its run.
  const cancellationType = ActivityCancellationType.WAIT_CANCELLATION_COMPLETED;
  return remote({ summary: label, cancellationType }).runTool(input);
}

/** Runs calls side by side, each as its own activity. */
export async function runTools({ at, calls }: StepOf<'act'>): Promise<Step> {
  const steps = await Promise.all(calls.map((call) => runTool(at, call)));
  return steps.reduce((newest, step) => (step.seq > newest.seq ? step : newest));
}

export function recordDecision(signal: unknown): Promise<void> {
  return local('Record a decision').recordDecision(signal);
}

/** Records a failure or a cancel. A bug in workflow code is rethrown, so Temporal retries it until it is fixed. */
export function endRun({ at }: Step, thrown: unknown): Promise<Step> {
  const activityId = thrown instanceof ActivityFailure ? thrown.activityId : undefined;
  const record = (summary: string, error?: { code: string; message: string }): Promise<Step> =>
    CancellationScope.nonCancellable(() => local(summary).endRun({ at, error, activityId }));
  if (isCancellation(thrown)) return record('Cancelled');
  const cause = thrown instanceof ActivityFailure ? thrown.cause : thrown;
  if (!(thrown instanceof ActivityFailure || cause instanceof ApplicationFailure)) throw thrown;
  const code = (cause instanceof ApplicationFailure && cause.type) || 'internal_error';
  return record('Failed', { code, message: (cause as Error).message });
}
