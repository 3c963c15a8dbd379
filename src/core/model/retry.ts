import { stringifyJson } from '../run/json.ts';
import { type Lease, RetryLater } from '../run/lease.ts';
import { Problem } from '../run/problem.ts';
import { hasEnded } from '../run/run.ts';
import { count } from '../run/text.ts';
import type { Answer, Models } from './models.ts';
import { type PromptSize, pendingRequest, uncachedPrompt } from './pending-request.ts';
import type { CallOptions, ModelRequest } from './providers/provider.ts';
import { callWithinTimeLimit } from './time-limit.ts';

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 60_000;

function backoff(retries: number): number {
  return Math.min(FIRST_DELAY_MS * 2 ** retries, LONGEST_DELAY_MS) * (1 - Math.random() / 4);
}

/**
 * Calls the model for a run. A transient fault is journalled and thrown for Temporal to retry, and a permanent one
 * fails the run. Returns a reply, or a fault that changing the request could fix.
 */
export async function callForRun(
  models: Models,
  lease: Lease,
  request: ModelRequest,
  { prompt, ...options }: Omit<CallOptions, 'signal'> & { prompt?: PromptSize } = {},
): Promise<Answer> {
  const pace = models.paceOf(request.model);
  if (pace.isSlowed()) await pace.awaitTurn(await lease.update((tx) => tx.state.setup.user), lease.yielding);
  const askedAt = performance.now();
  const pending = pendingRequest(models, request, prompt ?? uncachedPrompt(stringifyJson(request).length));
  const call = (): Promise<Answer> =>
    callWithinTimeLimit(models, lease, request, { ...options, signal: lease.yielding });
  const answer = await lease.spend(pending, call);
  const { fault, usage } = answer;
  if (!fault) pace.served();
  if (!fault || fault.kind === 'overflow' || fault.kind === 'repairable') return answer;
  if (fault.kind === 'lasting') throw new Problem(fault.code, fault.message);
  if (fault.rateLimit) pace.refused(askedAt);

  throw await lease.update(({ state, emit }) => {
    const paid = { turn: state.turns + 1, model: request.model, usage };
    if (lease.yielding.aborted) {
      if (!hasEnded(state.statusInfo.status)) emit('model.discarded', { ...paid, reason: 'interrupted' });
      return lease.yielding.reason;
    }
    const { retries, waitedMs } = state.retryState;
    const patienceMs = models.settings.retrySeconds * 1000;
    // While other calls are getting through, a rate limit only means queueing, so the run keeps waiting.
    if (waitedMs >= patienceMs && !(fault.rateLimit && pace.servedWithin(patienceMs))) {
      emit('model.discarded', { ...paid, reason: 'unavailable' });
      const code = fault.rateLimit ? 'model_rate_limited' : 'model_unavailable';
      return new Problem(
        code,
        `The model API still fails after ${count(retries, 'retry', 'retries')}. ${fault.message}`,
      );
    }
    const delayMs = Math.round(Math.min(Math.max(fault.retryAfterMs ?? 0, backoff(retries)), patienceMs));
    emit('model.retrying', { ...paid, cause: fault.message, delayMs });
    return new RetryLater(fault.message, { delayMs });
  });
}
