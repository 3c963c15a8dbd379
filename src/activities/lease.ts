import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Store } from '../core/journal/index.ts';
import type { DataOf, PendingRequest } from '../core/run/events.ts';
import { type Lease, LeaseLapsed, RetryLater } from '../core/run/lease.ts';
import { isInTree } from '../core/run/limits.ts';
import { messageOf, Problem } from '../core/run/problem.ts';
import type { Position } from '../core/run/protocol.ts';
import type { RunState, Transaction } from '../core/run/state.ts';
import { releaseStep } from '../core/run/step-claims.ts';
import { positionOf } from '../core/run/steps.ts';
import { oneLine } from '../core/run/text.ts';
import type { Usage } from '../core/run/usage.ts';
import { type Attempt, watchForInterruptions } from './interruptions.ts';
import { withinSharedBudget } from './shared-budget.ts';

const OWNER_POLL_MS = 100;

/** An unexpected error is likely to recur, and may cost money each time. The run fails after these retry delays. */
const UNEXPECTED_ERROR_DELAYS_MS = [1000, 4000];

/** Waits while a live worker holds the step, and releases a dead worker's claim. Returns the run's position. */
async function awaitFreeStep({ journal, workers }: Store, attempt: Attempt): Promise<Position> {
  const { runId, execution, step, workerStopping } = attempt;
  for (;;) {
    const { claim, at } = await journal.update(
      runId,
      ({ state }) => ({
        claim: state.execution === execution ? state.steps.held.get(step) : undefined,
        at: positionOf(state),
      }),
      { recent: true },
    );
    if (!claim) return at;
    // A worker runs one attempt per step at a time, so a claim in this worker's name is left from an ended attempt.
    if (claim.worker === workers.self || !(await workers.isAlive(claim.worker))) {
      await journal.update(
        runId,
        (tx) => tx.state.steps.held.get(step)?.token === claim.token && releaseStep(tx, step),
      );
      continue;
    }
    if (workerStopping.aborted) throw new RetryLater('The worker is stopping.');
    await sleep(OWNER_POLL_MS);
    await journal.read(runId);
  }
}

/** The failure to journal for an error that ends an attempt. Undefined where another event explains the error. */
function failureOf(error: unknown): DataOf<'step.released'>['failure'] {
  const isExpected = error instanceof Problem || error instanceof RetryLater;
  const reason = isExpected ? error instanceof RetryLater && error.reason : 'retrying';
  return reason ? { reason, cause: oneLine(messageOf(error), 500) } : undefined;
}

/** Runs `work` once no other attempt holds the step. Every append that it makes checks its fencing token. */
export async function withLease(
  { store, log }: { store: Store; log: Logger },
  attempt: Attempt,
  work: (lease: Lease) => Promise<void>,
): Promise<void> {
  const { journal, runs, workers } = store;
  const { runId, execution, step, workerStopping } = attempt;
  const at = await awaitFreeStep(store, attempt);

  /** The fencing token. Undefined before the step is claimed, and after the step has a result. */
  let token: number | undefined;
  let updates = 0;
  let usage: Usage | undefined;
  const tokenIn = (state: RunState): number | undefined => state.steps.held.get(step)?.token;
  // While this attempt's own update is in flight, the journal may be ahead of `token`.
  const hasLostStep = (state: RunState): boolean => updates === 0 && tokenIn(state) !== token;
  const { signal, yielding, unwatch } = watchForInterruptions(store, attempt, hasLostStep);

  async function update<Result>(decide: (tx: Transaction) => Result, recent = true): Promise<Result> {
    const fenced = (tx: Transaction) => {
      if (tx.state.execution !== execution || tokenIn(tx.state) !== token) throw new LeaseLapsed();
      return { result: decide(tx), held: tokenIn(tx.state) };
    };
    updates += 1;
    try {
      const { result, held } = await journal.update(runId, fenced, { patience: workerStopping, recent });
      token = held;
      return result;
    } finally {
      updates -= 1;
    }
  }

  function claim(tx: Transaction, request?: PendingRequest): void {
    // Another attempt may have claimed the step, finished it and freed it again, all while this one stalled.
    if (positionOf(tx.state) !== at) throw new LeaseLapsed();
    if (request || tokenIn(tx.state) === undefined) tx.emit('step.claimed', { step, worker: workers.self, request });
  }

  const lease: Lease = {
    runId,
    attempt: attempt.number,
    signal,
    yielding,
    workerStopping,
    update,
    assertHeld: () => update(() => {}, false),
    report: (decide) => journal.update(runId, decide, { patience: workerStopping, wake: true }),
    claim,
    sharedBudget: async () => ((await update(({ state }) => isInTree(state))) ? runs.sharedBudget(runId) : undefined),
    async spend(request, call) {
      await withinSharedBudget(store, lease, step, () => update((tx) => claim(tx, request)));
      usage = undefined;
      const paid = await call();
      usage = paid.usage;
      return paid;
    },
  };

  /** Returns how many attempts at the step have failed. */
  function release(failure?: DataOf<'step.released'>['failure']): Promise<number> {
    const decide = (tx: Transaction): number => {
      if (tokenIn(tx.state) === token) releaseStep(tx, step, { failure, usage });
      return tx.state.steps.failures.get(step)?.count ?? 1;
    };
    return journal.update(runId, decide, { patience: workerStopping });
  }

  try {
    await work(lease);
    if (token !== undefined) await release();
  } catch (error) {
    const failure = yielding.aborted ? undefined : failureOf(error);
    if (failure) log.error({ runId, step, err: error }, 'An attempt at a step failed.');
    const failures = failure || token !== undefined ? await release(failure) : 0;
    if (!failure || error instanceof RetryLater) throw error;
    const delayMs = UNEXPECTED_ERROR_DELAYS_MS[failures - 1];
    if (delayMs) throw new RetryLater(failure.cause, { delayMs });
    throw new Problem('internal_error', `A step failed ${failures} times with an unexpected error: ${failure.cause}`);
  } finally {
    unwatch();
  }
}
