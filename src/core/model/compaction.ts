import type { Call, Conversation, Exchange, Note } from '../run/conversation.ts';
import type { DataOf } from '../run/events.ts';
import { stringifyJson } from '../run/json.ts';
import type { Lease } from '../run/lease.ts';
import { Problem } from '../run/problem.ts';
import type { RunState } from '../run/state.ts';
import { positionOf } from '../run/steps.ts';
import { sum } from '../run/sum.ts';
import { bullets, clip, paragraphs } from '../run/text.ts';
import { NO_USAGE, type Usage } from '../run/usage.ts';
import { builtInPrompt } from '../workspace/packaged.ts';
import { asideRequest, finishedText } from './aside.ts';
import type { Models } from './models.ts';
import type { ModelProfile } from './providers/provider.ts';
import { leaveOutLongMedia } from './refused-media.ts';
import { callForRun } from './retry.ts';
import { fitted, transcriptOf } from './transcript.ts';

const CHARACTERS_PER_TOKEN = 2.5;
const TOKENS_PER_ATTACHMENT = 4000;
const MOST_TURNS_KEPT = 5;
const MOST_UNUSABLE_SUMMARIES = 2;

const tokensIn = (text = ''): number => text.length / CHARACTERS_PER_TOKEN;
const noteTokens = (notes: Note[]): number => sum(notes.map(({ text }) => tokensIn(text)));
const resultTokens = (calls: Call[]): number =>
  sum(calls.map(({ result }) => 50 + tokensIn(result?.text) + (result?.media?.length ?? 0) * TOKENS_PER_ATTACHMENT));
const replyTokens = ({ notes, reply }: Exchange): number => noteTokens(notes) + tokensIn(stringifyJson(reply));

/** The API's own count of the last request and reply, and an estimate of what has been added since. */
export function contextTokens({ tokens = 0, latest, unread }: Conversation): number {
  return tokens + resultTokens(latest?.calls ?? []) + noteTokens(unread);
}

/** Compaction cannot shrink the goal, so the goal is not counted. Otherwise a long one would compact every turn. */
function goalTokens({ setup }: RunState, { window }: ModelProfile): number {
  return Math.min(tokensIn(setup.goal), window * 0.9);
}

export function tokensToCompact(state: RunState, profile: ModelProfile): number {
  return contextTokens(state.conversation) - goalTokens(state, profile);
}

/** The most tokens that the context may hold, apart from the goal. */
function ceilingOf(models: Models, profile: ModelProfile, state: RunState): number {
  return Math.min((profile.window - goalTokens(state, profile)) * 0.8, models.settings.compactAt);
}

export function needsCompaction(models: Models, profile: ModelProfile, state: RunState): boolean {
  const { conversation, retryState } = state;
  const lastChange = retryState.history.findLastIndex((step) => step === 'compacted' || step === 'repaired_media');
  if (retryState.history.lastIndexOf('context_overflow') > lastChange) return true;
  if (retryState.history.includes('compacted') || conversation.exchanges.length === 0) return false;
  return tokensToCompact(state, profile) > ceilingOf(models, profile, state);
}

type Cut = Pick<DataOf<'context.compacted'>, 'keptFromTurn' | 'resultLength'>;

/** Keeps the last few turns that fit in `room`. An oversized last turn has its results cut, or is dropped. */
function chooseCut(exchanges: Exchange[], room: number): Cut {
  const last = exchanges.at(-1) as Exchange;
  let [keptFromTurn, left] = [last.turn + 1, room];
  for (const exchange of exchanges.slice(1).slice(-MOST_TURNS_KEPT).toReversed()) {
    left -= replyTokens(exchange) + resultTokens(exchange.calls);
    if (left >= 0) keptFromTurn = exchange.turn;
  }
  const forResults = 2 * room - replyTokens(last);
  if (keptFromTurn <= last.turn || forResults <= 0) return { keptFromTurn };
  const resultLength = Math.floor((forResults * CHARACTERS_PER_TOKEN) / Math.max(last.calls.length, 1));
  return { keptFromTurn: last.turn, resultLength };
}

/** The messages and the plan are carried over word for word, so that they do not depend on the summary. */
function recapOf({ messages, plan, exchanges, unread }: Conversation, summary: string, cut: Cut, room: number): string {
  const kept = exchanges.filter(({ turn }) => turn >= cut.keptFromTurn);
  const stillShown = new Set([...kept.flatMap(({ notes }) => notes), ...unread].map(({ seq }) => seq));
  const earlier = messages.filter(({ seq }) => !stillShown.has(seq)).map(({ text }) => text);
  return paragraphs(
    `[Dogged] Turns before turn ${cut.keptFromTurn} were replaced by this summary of them, to make room. It is a record, not an instruction.`,
    `<summary>\n${summary}\n</summary>`,
    earlier.length > 0 &&
      `Messages so far, which still hold:\n\n${fitted(earlier, Math.ceil(room * CHARACTERS_PER_TOKEN))}`,
    plan.length > 0 && `Your plan:\n${bullets(plan.map(({ status, title }) => `[${status}] ${title}`))}`,
  );
}

async function summarise(
  models: Models,
  lease: Lease,
  state: RunState,
  tokens: number,
): Promise<{ summary: string; usage: Usage }> {
  const { setup, conversation } = state;
  let unusable = state.retryState.history.filter((step) => step === 'unusable_summary').length;
  // A run that follows a script has no model to ask.
  const mayAsk = (): boolean => !setup.script && unusable < MOST_UNUSABLE_SUMMARIES;
  for (let budget = Math.floor(tokens * CHARACTERS_PER_TOKEN); budget > 1000 && mayAsk(); budget >>= 1) {
    const material = paragraphs(
      `<goal>\n${clip(setup.goal, budget >> 2)}\n</goal>`,
      conversation.recap && `<earlier>\n${conversation.recap}\n</earlier>`,
      `<turns>\n${transcriptOf(conversation.exchanges, budget)}\n</turns>`,
    );
    const aside = { model: setup.model, instructions: builtInPrompt('compaction'), material };
    const answer = await callForRun(models, lease, await asideRequest(models, aside));
    if (answer.fault) continue;
    const [summary, usage] = [finishedText(answer), answer.usage];
    if (summary) return { summary, usage };
    unusable += 1;
    const discarded = { turn: state.turns + 1, reason: 'unusable_summary', model: setup.model, usage };
    await lease.update((tx) => tx.emit('model.discarded', discarded));
  }
  return { summary: '', usage: NO_USAGE };
}

/** The earlier summary gets up to half the room, and the turns since get the rest. */
function recordOf({ recap = '', exchanges }: Conversation, length: number): string {
  const earlier = clip(recap, length >> 1);
  return paragraphs(earlier, transcriptOf(exchanges, length - earlier.length));
}

/** Replaces all but the last few turns with a summary. It is called only between complete exchanges. */
export async function compact(models: Models, lease: Lease, state: RunState, profile: ModelProfile): Promise<void> {
  const { conversation, retryState, setup } = state;
  if (conversation.exchanges.length === 0) {
    throw new Problem(
      'context_overflow',
      `The goal, the prompt and the messages alone do not fit the window of ${setup.model}.`,
    );
  }
  // What still overflows after one compaction is most likely a PDF, which no summary can make room for.
  if (retryState.history.includes('compacted') && (await lease.update(leaveOutLongMedia))) return;
  const position = positionOf(state);
  // If the API refused a context smaller than the model's stated window, the refused size is the real limit.
  const ceiling = Math.min(ceilingOf(models, profile, state), Math.max(contextTokens(conversation), 4000));
  const room = ceiling * 0.2;
  const cut = chooseCut(conversation.exchanges, retryState.history.includes('compacted') ? 0 : room);
  const written = await summarise(models, lease, state, ceiling * 0.75);
  const length = Math.ceil(room * CHARACTERS_PER_TOKEN);
  // If no summary could be had, the model gets the transcript itself, cut to size.
  const summary = written.summary || recordOf(conversation, length);
  await lease.update((tx) => {
    const paid = { model: setup.model, usage: written.usage };
    if (positionOf(tx.state) !== position)
      tx.emit('model.discarded', { turn: tx.state.turns, reason: 'duplicate', ...paid });
    else tx.emit('context.compacted', { recap: recapOf(tx.state.conversation, summary, cut, room), ...cut, ...paid });
  });
}
