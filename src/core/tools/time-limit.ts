import type { Call } from '../run/conversation.ts';
import { type Lease, RetryLater } from '../run/lease.ts';
import { pauseRun } from '../run/lifecycle.ts';
import { ownOrShared, timeLimitReached } from '../run/limits.ts';
import { Problem } from '../run/problem.ts';
import { nextStep } from '../run/steps.ts';
import { OutcomeUnknown } from './faults.ts';
import type { Reviewed } from './review.ts';
import type { CallContext, Settlement, ToolOutput } from './tool.ts';

const CAUSE = 'the run reached its limit of working time during the call.';

/**
 * Pauses a run that has no working time left, and returns whether it did. The call stays open for a resume. A call that
 * may already have had its effect is let through, so that the effect is recorded.
 */
export async function pauseAtTimeLimit(lease: Lease, { started }: Call): Promise<boolean> {
  if (started && started.effect !== 'read') return false;
  const shared = await lease.sharedBudget();
  return lease.update((tx) => {
    const why = ownOrShared(timeLimitReached, tx.state, shared);
    if (why && !tx.state.cancelling && nextStep(tx.state).kind === 'act') pauseRun(tx, 'limit', why, { shared });
    return why !== undefined;
  });
}

/** Runs a tool until it ends or the run's working time does. The result of a call that was stopped says why. */
export async function runWithinTimeLimit(
  { tool, input, effect }: Reviewed,
  context: CallContext,
): Promise<ToolOutput | Settlement> {
  const { timeUp } = context;
  try {
    const output = await tool.run(input, { ...context, signal: AbortSignal.any([context.signal, timeUp]) });
    if (!timeUp.aborted || typeof output === 'function' || !output.error) return output;
    return { ...output, summary: `${output.summary} Note that ${CAUSE}` };
  } catch (error) {
    if (!timeUp.aborted || error instanceof RetryLater || error instanceof Problem) throw error;
    throw effect === 'read' ? new Problem('time_limit', `Stopped, because ${CAUSE}`) : new OutcomeUnknown(CAUSE);
  }
}
