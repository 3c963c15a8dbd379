import { finishCall, hasUnreadMessage } from './calls.ts';
import { isThinking, openCalls } from './conversation.ts';
import type { Block, DataOf } from './events.ts';
import { findRepeat } from './guards.ts';
import { failRun, pauseRun } from './lifecycle.ts';
import { type Budget, limitReached, ownOrShared } from './limits.ts';
import { ownQuestion } from './questions.ts';
import type { Transaction } from './state.ts';
import { nextStep } from './steps.ts';

const MOST_REMINDERS = 2;
const MOST_UNUSABLE_REPLIES = 3;

const REMINDER =
  'Your reply had no tool call, and a run ends only through `complete`. Carry on with the work, call `complete` if it is finished, or call `ask_user` if you need the user.';
const CHANGE_COURSE = 'Try something different, sleep if you are waiting for a change, or say that you are blocked.';
const CUT_OFF =
  'Your reply ran into the output limit and was cut off. Go on in smaller steps; write a long file in parts.';

/** Whether the model may be called now. Guards and limits are checked here, before anything is spent. */
export function mayThink(tx: Transaction, shared?: Budget): boolean {
  if (tx.state.cancelling || nextStep(tx.state).kind !== 'think') return false;
  const repeat = findRepeat(tx.state);
  if (repeat) {
    tx.emit('guard.triggered', repeat);
    tx.emit('notice.sent', { text: `${repeat.text} ${CHANGE_COURSE}` });
  }
  const limit = ownOrShared(limitReached, tx.state, shared);
  if (limit) pauseRun(tx, 'limit', limit, { shared });
  else if (repeat?.action === 'pause') pauseRun(tx, 'guard', repeat.text, { shared });
  return tx.state.statusInfo.status !== 'paused';
}

export interface Reply extends DataOf<'model.replied'> {
  /** What the API said of a refusal. */
  stopDetail?: string;
  /** Whether a retry could raise `max_tokens`. */
  couldBeLonger: boolean;
}

/** The blocks that the API accepts in a later request: no blank text, and no thinking at the end. */
function replayable(content: Block[]): Block[] {
  const blocks = content.filter(({ type, text }) => type !== 'text' || String(text).trim() !== '');
  return blocks.slice(0, blocks.findLastIndex((block) => !isThinking(block)) + 1);
}

function nudge(tx: Transaction, text: string): void {
  if (hasUnreadMessage(tx.state)) return;
  if (tx.state.guardState.reminders < MOST_REMINDERS) tx.emit('notice.sent', { text, kind: 'reminder' });
  else if (tx.state.setup.unattended) {
    failRun(tx, { code: 'stalled', message: 'The model stopped calling tools, and an unattended run cannot wait.' });
  }
  const question = ownQuestion(tx.state);
  if (question) tx.emit('question.asked', { question });
}

/** Stores a reply and handles its stop reason. The reply's calls run only if that reason is `tool_use`. */
export function recordReply(tx: Transaction, { stopDetail, couldBeLonger, ...reply }: Reply): void {
  const { turn, model, usage, stopReason } = reply;
  const content = replayable(reply.content);
  const discard = (reason: string): void => tx.emit('model.discarded', { turn, reason, model, usage });
  const fail = (code: string, message: string): void => {
    discard(stopReason);
    failRun(tx, { code, message });
  };
  const askAgain = (reason: string, notice?: string): void => {
    if (tx.state.retryState.history.filter((earlier) => earlier === reason).length + 1 >= MOST_UNUSABLE_REPLIES) {
      return fail('model_unusable', `The model gave ${MOST_UNUSABLE_REPLIES} unusable replies in a row (${reason}).`);
    }
    discard(reason);
    if (notice) tx.emit('notice.sent', { text: notice });
  };

  switch (stopReason) {
    case 'refusal':
      return fail('model_refused', `The model declined to go on${stopDetail ? `: ${stopDetail}` : '.'}`);
    case 'model_context_window_exceeded':
      return discard('context_overflow');
    case 'schema_enforcement_failed':
      return askAgain(stopReason);
    case 'max_tokens':
      if (couldBeLonger && (reply.calls.length > 0 || content.length === 0)) return discard(stopReason);
      break;
    case 'tool_use':
    case 'end_turn':
    case 'stop_sequence':
    case 'pause_turn':
      break;
    default:
      return fail('model_unusable', `The model stopped for a reason that Dogged does not know: ${stopReason}.`);
  }

  const cut = stopReason === 'max_tokens';
  if (content.length === 0 && cut) return askAgain('only_thinking', CUT_OFF);
  tx.emit('model.replied', { ...reply, content });
  if (reply.calls.length === 0) return nudge(tx, cut ? CUT_OFF : REMINDER);
  if (stopReason === 'tool_use') return;
  // A truncated call looks like a complete call with fewer arguments, so none of the calls is run.
  const summary = `Not carried out. ${cut ? CUT_OFF : `The reply ended with ${stopReason}. Make the call again.`}`;
  for (const call of openCalls(tx.state.conversation))
    finishCall(tx, call, { status: 'error', code: 'cut_off', summary });
}
