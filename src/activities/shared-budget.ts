import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../core/journal/index.ts';
import { type Lease, RetryLater } from '../core/run/lease.ts';
import { costLimitReached, isInTree, limitReached } from '../core/run/limits.ts';
import { TURN_STEP } from '../core/run/step-claims.ts';

const POLL_MS = 200;

/**
 * Calls `reserve` once the budget shared by a root and its sub-agents would hold even if every model call in flight
 * cost its maximum. So a tree of runs exceeds its limit by one call at most, as a single run does.
 */
export async function withinSharedBudget(
  { runs, locks }: Store,
  lease: Lease,
  step: string,
  reserve: () => Promise<void>,
): Promise<void> {
  const state = await lease.update((tx) => tx.state);
  if (!isInTree(state)) return reserve();
  const reached = step === TURN_STEP ? limitReached : costLimitReached;

  async function tryToReserve(): Promise<boolean> {
    const budget = await runs.sharedBudget(lease.runId);
    // The next attempt checks the limits before it begins, and pauses the run.
    if (budget && reached(budget)) throw new RetryLater('The shared limit has been reached.');
    if (budget && reached(budget.atWorst)) return false;
    await reserve();
    return true;
  }

  while (!(await locks.hold(`budget of ${state.setup.rootId}`, tryToReserve))) {
    await sleep(POLL_MS);
    lease.yielding.throwIfAborted();
  }
}
