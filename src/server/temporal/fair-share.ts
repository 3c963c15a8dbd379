import { ApplicationFailure, CancelledFailure, type Context } from '@temporalio/activity';
import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import { LRUCache } from 'lru-cache';
import type { Store } from '../../core/journal/index.ts';
import { RUN_WORKFLOW } from '../../core/temporal/engine.ts';
import { createSlots } from '../slots.ts';

/** Shorter than an activity's own interval, to cover the gap between the last heartbeat here and its first. */
const HEARTBEAT_MS = 1500;
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 60_000;

/**
 * Makes each model call and tool call wait for a slot. Temporal's own fairness only orders the queue, which does not
 * help while one user's long calls fill the worker. A call that gets no slot goes back to Temporal as a retry, which
 * adds nothing to the workflow's history.
 */
export function fairShare({ runs, shared }: Store, concurrency: number): ActivityInterceptorsFactory {
  const slots = createSlots(concurrency);
  const users = new LRUCache<string, string>({
    max: 10_000,
    fetchMethod: async (runId) => (await runs.head(runId))?.user,
    ignoreFetchAbort: true,
  });

  async function awaitSlot(activity: Context): Promise<() => void> {
    const { workflowExecution, attempt, scheduledTimestampMs } = activity.info;
    const runId = workflowExecution?.workflowId ?? '';
    const waitMs = Math.round(Math.min(FIRST_WAIT_MS * 2 ** (attempt - 1), LONGEST_WAIT_MS) * (1 + Math.random() / 2));
    const leaving = new AbortController();
    const leave = (): void => leaving.abort();
    if (activity.cancellationSignal.aborted) leave();
    activity.cancellationSignal.addEventListener('abort', leave);
    const heartbeats = setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
    // If the store is unavailable, the activity itself will report that.
    const user = (await users.fetch(runId).catch(() => undefined)) ?? runId;
    // In a cluster the wait is bounded, because another worker may have a free slot.
    const patience = shared ? setTimeout(leave, waitMs) : undefined;
    const release = await slots.take(user, scheduledTimestampMs, leaving.signal);
    clearInterval(heartbeats);
    clearTimeout(patience);
    if (release) return release;
    if (activity.cancellationDetails?.cancelRequested) throw new CancelledFailure('Cancelled');
    throw ApplicationFailure.create({
      message: 'Waiting for a free slot.',
      type: 'no_slot',
      category: 'BENIGN',
      nextRetryDelay: leaving.signal.aborted ? 1 : waitMs,
    });
  }

  return (activity) => ({
    inbound: {
      async execute(input, next) {
        if (activity.info.isLocal || activity.info.workflowType !== RUN_WORKFLOW) return next(input);
        const release = await awaitSlot(activity);
        return next(input).finally(release);
      },
    },
  });
}
