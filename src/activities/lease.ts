import { Context } from '@temporalio/activity';
import { type Lease, RetryLater } from '../domain/lease.ts';
import { isInTree } from '../domain/limits.ts';
import { messageOf, Problem } from '../domain/problem.ts';
import { hasEnded } from '../domain/run.ts';
import type { RunState } from '../domain/state.ts';
import type { Store } from '../store/index.ts';

const CHECK_MS = 2000;

/** Only these can take a lease away, so no other news is worth a look at the journal. */
const DECISIVE = new Set(['run.cancelling', 'run.status', 'run.claimed']);

/**
 * Runs `work` under a lease. Temporal tells an activity of a cancel only with a heartbeat, so the lease watches the
 * journal, which is prompt. An attempt that Temporal has merely given up on carries on: its work is still wanted.
 */
export async function withLease<Result>(
  { journal, feed, runs }: Store,
  { runId, execution }: { runId: string; execution: string },
  work: (lease: Lease) => Promise<Result>,
): Promise<Result> {
  const activity = Context.current();
  const [stopped, yielded] = [new AbortController(), new AbortController()];
  const stop = (): void => {
    const reason = new RetryLater('The run was stopped.');
    for (const controller of [stopped, yielded]) controller.abort(reason);
  };

  const isOver = (state: RunState): boolean =>
    state.cancelling || hasEnded(state.standing.status) || state.execution !== execution;
  const check = (): void => {
    journal.read(runId).then(
      (state) => isOver(state) && stop(),
      (error) => error instanceof Problem && stop(),
    );
  };
  const timer = setInterval(check, CHECK_MS);
  const unwatch = feed.watch(runId, ({ events, delta }) => {
    if (!delta && (events?.some(({ type }) => DECISIVE.has(type)) ?? true)) check();
  });
  activity.cancellationSignal.addEventListener('abort', () => {
    if (activity.cancellationDetails?.cancelRequested) stop();
    else if (activity.cancellationDetails?.workerShutdown) yielded.abort(new RetryLater('The worker is stopping.'));
  });

  const update: Lease['update'] = (decide) =>
    journal
      .update(
        runId,
        (tx) => {
          if (tx.state.execution !== execution) throw new RetryLater('The execution no longer holds the run.');
          return decide(tx);
        },
        { patience: yielded.signal, recent: true },
      )
      .catch((error) => {
        throw error instanceof Problem || error instanceof RetryLater
          ? error
          : new RetryLater(messageOf(error), { cause: error });
      });

  try {
    return await work({
      runId,
      attempt: activity.info.attempt,
      signal: stopped.signal,
      yielding: yielded.signal,
      update,
      sharedBudget: async () => ((await update(({ state }) => isInTree(state))) ? runs.sharedBudget(runId) : undefined),
    });
  } finally {
    clearInterval(timer);
    unwatch();
  }
}
