import { type Lease, RetryLater } from '../run/lease.ts';
import { timeLeftMs } from '../run/limits.ts';
import type { Answer, Models } from './models.ts';
import type { CallOptions, ModelRequest } from './providers/provider.ts';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

async function timeLeftFor(lease: Lease): Promise<number> {
  const shared = await lease.sharedBudget();
  return lease.update(({ state }) => timeLeftMs(state, shared));
}

/** Gives `work` a signal that aborts once it has used up the working time that `limits.seconds` leaves the run. */
export async function withinTimeLimit<Result>(
  lease: Lease,
  work: (timeUp: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const timeUp = new AbortController();
  const allowedMs = await timeLeftFor(lease);
  const began = performance.now();
  let timer: NodeJS.Timeout | undefined;
  let working = true;

  function watch(limitMs: number): void {
    if (!working || limitMs === Infinity) return;
    // The extra millisecond ensures that the recorded time, once rounded, reaches the limit.
    const leftMs = limitMs + 1 - (performance.now() - began);
    if (limitMs <= 0 || leftMs <= 0) return timeUp.abort(new Error('The limit of working time is reached.'));
    // The limit is read again when it is due, because a resume may have raised it.
    const lookAgain = (): Promise<void> => timeLeftFor(lease).then(watch, () => watch(0));
    timer = setTimeout(lookAgain, Math.min(leftMs, LONGEST_TIMER_MS));
  }

  watch(allowedMs);
  try {
    return await work(timeUp.signal);
  } finally {
    working = false;
    clearTimeout(timer);
  }
}

/** A call that the limit cuts short is charged and retried. The retry finds the limit reached and pauses the run. */
export function callWithinTimeLimit(
  models: Models,
  lease: Lease,
  request: ModelRequest,
  options: CallOptions & { signal: AbortSignal },
): Promise<Answer> {
  return withinTimeLimit(lease, async (timeUp) => {
    const answer = await models.call(request, { ...options, signal: AbortSignal.any([options.signal, timeUp]) });
    if (!answer.fault || !timeUp.aborted) return answer;
    const paid = { model: request.model, usage: answer.usage };
    await lease.update((tx) => tx.emit('model.discarded', { turn: tx.state.turns + 1, reason: 'time_limit', ...paid }));
    throw new RetryLater(timeUp.reason.message);
  });
}
