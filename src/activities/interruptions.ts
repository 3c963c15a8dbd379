import type { Store } from '../core/journal/index.ts';
import { LeaseLapsed, RetryLater } from '../core/run/lease.ts';
import { Problem } from '../core/run/problem.ts';
import { hasEnded } from '../core/run/run.ts';
import type { RunState } from '../core/run/state.ts';

const CHECK_MS = 2000;

/** Only these events can interrupt an attempt, so no other event triggers a journal read. */
const DECISIVE = new Set(['run.cancelling', 'run.status', 'run.claimed', 'step.released']);

/** One attempt at one step of a run. */
export interface Attempt {
  runId: string;
  execution: string;
  step: string;
  /** Temporal's count of attempts at the activity, from 1. */
  number: number;
  /** Aborts when Temporal passes on a cancel. */
  cancelled: AbortSignal;
  /** Aborts when this worker begins to stop. */
  workerStopping: AbortSignal;
}

/**
 * Creates the abort signals of a `Lease`. They watch the journal, because Temporal delivers a cancel only with the next
 * heartbeat. An attempt that Temporal has only timed out is not interrupted: its result is still wanted.
 */
export function watchForInterruptions(
  { journal, feed }: Store,
  { runId, execution, cancelled, workerStopping }: Attempt,
  hasLostStep: (state: RunState) => boolean,
): { signal: AbortSignal; yielding: AbortSignal; unwatch: () => void } {
  const [stopped, yielded] = [new AbortController(), new AbortController()];
  const stop = (): void => {
    const reason = new RetryLater('The run was stopped.');
    for (const controller of [stopped, yielded]) controller.abort(reason);
  };

  function judge(state: RunState): void {
    if (state.cancelling || hasEnded(state.statusInfo.status) || state.execution !== execution) stop();
    else if (hasLostStep(state)) yielded.abort(new LeaseLapsed());
  }
  const check = (): void => void journal.read(runId).then(judge, (error) => error instanceof Problem && stop());

  const timer = setInterval(check, CHECK_MS);
  const unwatch = feed.watch(runId, ({ events, delta }) => {
    if (!delta && (events?.some(({ type }) => DECISIVE.has(type)) ?? true)) check();
  });
  cancelled.addEventListener('abort', stop);
  workerStopping.addEventListener('abort', () => yielded.abort(new RetryLater('The worker is stopping.')));

  return {
    signal: stopped.signal,
    yielding: yielded.signal,
    unwatch() {
      clearInterval(timer);
      unwatch();
    },
  };
}
