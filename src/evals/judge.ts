import { textOf } from '../domain/conversation.ts';
import { RetryLater } from '../domain/lease.ts';
import { Problem } from '../domain/problem.ts';
import { asideRequest, parseAnswer } from '../model/aside.ts';
import type { Models } from '../model/models.ts';
import type { Store } from '../store/index.ts';
import { rubricAside, Verdict } from '../tools/requirements.ts';

export const JUDGING = 'evaluation';

interface Hearing {
  runId: string;
  model: string;
  rubric: string;
  signal: AbortSignal;
}

/** The answer is journalled with the trial's run, so it is paid for once and counts as spend. */
async function ask(store: Store, models: Models, { runId, model, rubric, signal }: Hearing): Promise<string> {
  for await (const { data } of store.events.scan(runId, { types: ['model.consulted'] })) {
    if (data.purpose === JUDGING) return data.text;
  }
  const state = await store.journal.read(runId);
  const aside = await rubricAside(models, model, rubric, state, state.standing.result);
  const answer = await models.call(await asideRequest(models, aside), { signal });
  if (answer.fault?.kind === 'passing')
    throw new RetryLater(answer.fault.message, { delayMs: answer.fault.retryAfterMs });
  if (answer.fault) throw new Problem('no_verdict', `The judge could not be asked. ${answer.fault.message}`);
  const text = textOf(answer.content);
  await store.journal.update(runId, (tx) =>
    tx.emit('model.consulted', { purpose: JUDGING, text, model, usage: answer.usage }),
  );
  return text;
}

/** Why a finished run misses a rubric, if it does. A judge that fails is a `Problem`, not a mark against the agent. */
export async function missedRubric(store: Store, models: Models, hearing: Hearing): Promise<string[]> {
  const verdict = parseAnswer(Verdict, await ask(store, models, hearing));
  if (!verdict) throw new Problem('no_verdict', 'The judge gave no verdict on the rubric.');
  return verdict.passed ? [] : [`The judge found the rubric unmet: ${verdict.reason}`];
}
