import type { Store } from '../../core/journal/index.ts';
import { asideRequest, finishedText } from '../../core/model/aside.ts';
import type { Models } from '../../core/model/models.ts';
import { RetryLater } from '../../core/run/lease.ts';
import { Problem } from '../../core/run/problem.ts';
import { NO_VERDICT, readVerdict, rubricAside } from '../../core/tools/requirements.ts';

export const JUDGING = 'evaluation';

interface JudgeRequest {
  runId: string;
  model: string;
  rubric: string;
  signal: AbortSignal;
  /** Throws where nothing more may be spent. It is called before each attempt that costs money. */
  assertAffordable(): Promise<void>;
}

/** The answer is journalled in the trial's run, so it is paid for once and counts as spend, even if it is unusable. */
async function ask(store: Store, models: Models, request: JudgeRequest): Promise<string> {
  const { runId, model, rubric, signal } = request;
  for await (const { data } of store.events.scan(runId, { types: ['model.consulted'] })) {
    if (data.purpose === JUDGING && data.text) return data.text;
  }
  await request.assertAffordable();
  const state = await store.journal.read(runId);
  const aside = await rubricAside(models, model, rubric, state, state.statusInfo.result);
  const answer = await models.call(await asideRequest(models, aside), { signal });
  const { fault, usage } = answer;
  const text = finishedText(answer);
  if (!fault || usage.usd > 0) {
    await store.journal.update(runId, (tx) => tx.emit('model.consulted', { purpose: JUDGING, text, model, usage }));
  }
  if (fault?.kind === 'passing') throw new RetryLater(fault.message, { delayMs: fault.retryAfterMs });
  if (fault) throw new Problem('no_verdict', `The judge could not be asked. ${fault.message}`);
  return text;
}

/** Why a finished run misses a rubric, if it does. A judge that fails is a `Problem`, not a mark against the agent. */
export async function missedRubric(store: Store, models: Models, request: JudgeRequest): Promise<string[]> {
  const missed = readVerdict(await ask(store, models, request));
  if (!missed) throw new Problem('no_verdict', NO_VERDICT);
  return missed;
}
