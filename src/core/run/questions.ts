import { type Call, openCalls, textOf } from './conversation.ts';
import { hasEnded, type Question } from './run.ts';
import type { RunState } from './state.ts';
import { awaitsReply } from './steps.ts';

/** A question's id: the run's id, the seq of its latest reply, and the index of the ask_user call, if any. */
export function questionIdOf({ id, conversation: { latest } }: RunState, call?: Call): string {
  const place = call ? [latest?.calls.findIndex((each) => each.id === call.id)] : [];
  return [id, latest?.seq, ...place].join('.');
}

/** The id of the run that asked. */
export function askerOf(questionId: string): string {
  return questionId.split('.')[0] as string;
}

export function askingCall({ conversation }: RunState): Call | undefined {
  return openCalls(conversation).find(({ waiting }) => waiting?.reason === 'answer');
}

const takesAnswers = ({ statusInfo, cancelling }: RunState): boolean => !hasEnded(statusInfo.status) && !cancelling;

/** What the run itself asks: with ask_user, or with a reply that made no call. It stays open through a pause. */
export function ownQuestion(state: RunState): Question | null {
  if (!takesAnswers(state)) return null;
  const { conversation } = state;
  if (awaitsReply(conversation)) return { id: questionIdOf(state), text: textOf(conversation.latest?.reply ?? []) };
  const call = askingCall(state);
  return call?.waiting?.question ? { ...call.waiting.question, id: questionIdOf(state, call) } : null;
}

function childQuestion(state: RunState): Question | null {
  if (!takesAnswers(state) || !openCalls(state.conversation).some(({ waiting }) => waiting?.childId)) return null;
  for (const { question } of state.waitingChildren.values()) if (question?.id) return { ...question, id: question.id };
  return null;
}

/** The run's own question, or else that of a sub-agent which it waits for. */
export function openQuestion(state: RunState): Question | null {
  return ownQuestion(state) ?? childQuestion(state);
}
