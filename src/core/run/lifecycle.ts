import type { Actor } from './actor.ts';
import type { Limits } from './agent.ts';
import { abandonCall, finishCall, withdrawApproval } from './calls.ts';
import { type Call, openCalls } from './conversation.ts';
import type { DataOf } from './events.ts';
import { type Budget, limitReached } from './limits.ts';
import { conflict, Problem } from './problem.ts';
import { askingCall, ownQuestion } from './questions.ts';
import { hasEnded, type RunError, type Status } from './run.ts';
import type { Transaction } from './state.ts';
import { awaitsReply, nextStep } from './steps.ts';
import { summaryOf } from './summary.ts';

export function setStatus(tx: Transaction, status: Status, more: Partial<DataOf<'run.status'>> = {}): void {
  tx.emit('run.status', { status, reason: null, result: null, error: null, ...more });
}

/** Runs at the end of every transaction, so `running` and `waiting` are stored with the event that causes them. */
export function syncStatus(tx: Transaction): void {
  const { statusInfo, execution } = tx.state;
  if (hasEnded(statusInfo.status) || statusInfo.status === 'paused' || execution === null) return;
  const step = nextStep(tx.state);
  const status = step.kind === 'wait' ? 'waiting' : 'running';
  const retrying = step.kind === 'think' && tx.state.retryState.retries > 0;
  const [failure] = tx.state.steps.failures.values();
  const reason = step.kind === 'wait' ? step.reason : (failure?.reason ?? (retrying ? 'retrying' : null));
  if (status !== statusInfo.status || reason !== statusInfo.reason) setStatus(tx, status, { reason });
}

function wrongStatus({ state }: Transaction, action: string, hint?: string): Problem {
  const status = state.cancelling ? 'being cancelled' : state.statusInfo.status;
  return conflict('wrong_status', `The run is ${status}, so it cannot ${action}.`, { hint });
}

/**
 * Open calls stay open, so that `resume` can continue them. Each activity can fail the run only once, because Temporal
 * reports the failure again if a resume reaches the workflow as it closes.
 */
export function failRun(tx: Transaction, error: RunError, activity?: string): void {
  if (hasEnded(tx.state.statusInfo.status) || (activity && activity === tx.state.failedBy)) return;
  for (const call of openCalls(tx.state.conversation)) withdrawApproval(tx, call);
  setStatus(tx, 'failed', { error, activity });
}

/** The run ends only once its workflow has stopped what is under way. */
export function requestCancel(tx: Transaction, by: Actor): void {
  const { statusInfo, cancelling } = tx.state;
  if (cancelling || statusInfo.status === 'cancelled') return;
  if (hasEnded(statusInfo.status)) throw wrongStatus(tx, 'be cancelled');
  tx.emit('run.cancelling', { by });
}

export function endCancelled(tx: Transaction, shared: Budget | undefined): void {
  if (hasEnded(tx.state.statusInfo.status)) return;
  for (const call of openCalls(tx.state.conversation)) abandonCall(tx, call, 'the run was cancelled.');
  setStatus(tx, 'cancelled', { result: summaryOf(tx.state, 'Cancelled.', shared) });
}

/** `shared` is the budget of the run's tree. With it, a root's summary includes what its sub-agents spent. */
export function pauseRun(
  tx: Transaction,
  reason: string,
  why: string,
  { by, shared }: { by?: Actor; shared?: Budget } = {},
): void {
  const { status } = tx.state.statusInfo;
  if (status === 'paused') return;
  if (hasEnded(status) || tx.state.cancelling) throw wrongStatus(tx, 'be paused');
  setStatus(tx, 'paused', { reason, result: summaryOf(tx.state, why, shared), by });
}

export function resumeRun(tx: Transaction, by: Actor, limits?: Partial<Limits>): void {
  const { status, reason } = tx.state.statusInfo;
  if (tx.state.cancelling || (status !== 'paused' && status !== 'failed')) throw wrongStatus(tx, 'be resumed');
  if (limits) tx.emit('limits.changed', { limits: { ...tx.state.limits, ...limits }, by });
  const stillReached = reason === 'limit' && limitReached(tx.state);
  if (stillReached) throw conflict('limit_reached', stillReached, { hint: 'Resume it with higher `limits`.' });
  setStatus(tx, status === 'paused' && tx.state.execution ? 'running' : 'queued', { by });
}

interface Addressing {
  /** The question being answered, or null for none. Default: the open question, unless the run is paused. */
  questionId?: string | null;
  requestId?: string;
}

/** The ask_user call that a message answers, if any. */
function callAnswered({ state }: Transaction, by: Actor, { questionId }: Addressing): Call | undefined {
  const question = ownQuestion(state);
  const call = question ? askingCall(state) : undefined;
  if (questionId === null) return undefined;
  if (questionId === undefined) return by.kind === 'agent' || state.statusInfo.status === 'paused' ? undefined : call;
  if (question?.id !== questionId) {
    throw conflict('question_closed', 'That question is no longer open, so the answer was not sent.', {
      hint: 'See what the run asks now.',
    });
  }
  if (call && by.kind === 'agent')
    throw new Problem('human_only', 'Only a person may answer this question.', { status: 403 });
  return call;
}

/** A message answers an open question, ends a sleep, continues a completed run, or waits for the next turn. */
export function receiveMessage(tx: Transaction, text: string, by: Actor, addressing: Addressing = {}): void {
  const { statusInfo, conversation, cancelling, requests } = tx.state;
  const { questionId, requestId } = addressing;
  if (requestId && requests.has(requestId)) return;
  if (cancelling || statusInfo.status === 'cancelled') throw wrongStatus(tx, 'take a message', 'Fork it instead.');
  const open = openCalls(conversation);
  const asking = callAnswered(tx, by, addressing);
  const keepsQuestion = (statusInfo.status === 'paused' && !questionId && awaitsReply(conversation)) || undefined;
  tx.emit('message.received', { text, by, answers: asking?.id, keepsQuestion, requestId });
  if (asking) finishCall(tx, asking, { status: 'ok', summary: `The user (${by.name}) answered.`, text });
  for (const call of open.filter(({ waiting }) => waiting?.reason === 'timer')) {
    finishCall(tx, call, { status: 'ok', summary: `Woken early by a message, at ${new Date(tx.now).toISOString()}.` });
  }
  if (statusInfo.status === 'completed') setStatus(tx, 'queued', { by });
}

export function rewindRun(tx: Transaction, to: { afterTurn: number; toSeq: number; effects: string }): void {
  for (const call of openCalls(tx.state.conversation)) abandonCall(tx, call, 'the run was rewound.');
  const notice = `An operator rewound this run to here. Later turns took place, and you no longer see them. ${to.effects}`;
  tx.emit('run.rewound', { afterTurn: to.afterTurn, toSeq: to.toSeq, notice });
}
