import { textOf } from './conversation.ts';
import type { DataOf, EventType, RunEvent } from './events.ts';
import { count, oneLine } from './text.ts';

/** An event in words. The terminal, the replay, the run's log and the console each choose and lay out these. */
export interface Description {
  /** What happened. It can stand alone. */
  text: string;
  /** What sort of thing happened, for a reader who has room to fold `text` away under it. */
  title?: string;
  /** A longer text that belongs to the event. */
  detail?: string;
  tone?: 'warn' | 'bad';
}

const STEP_MARKS = { pending: '[ ]', active: '[>]', done: '[x]', skipped: '[-]' };
const RESTORES = { undo: 'undid the changes to', redo: 'redid the changes to', fork: 'restored' };

/** null stands for bookkeeping, which nobody reads. */
const DESCRIBERS: { [Type in EventType]: ((data: DataOf<Type>) => Description | undefined) | null } = {
  'run.created': ({ goal }) => ({ text: 'Goal', detail: goal }),
  'run.briefed': ({ system }) => ({ text: 'System prompt', detail: system }),
  'run.status': ({ by, status }) => (by && status === 'running' ? { text: `${by.name} resumed the run.` } : undefined),
  'run.claimed': null,
  'run.cancelling': ({ by }) => ({ text: `${by.name} cancelled the run.` }),
  'run.rewound': ({ afterTurn, notice }) => ({
    text: `Rewound to the end of turn ${afterTurn}.`,
    detail: notice,
    tone: 'warn',
  }),
  'run.forked': ({ afterTurn, notice }) => ({ text: `Forked after turn ${afterTurn}.`, detail: notice }),
  'run.delegating': null,
  'source.status': null,
  'files.restoring': ({ by, reason, changes }) => ({
    text: `${by.name} ${RESTORES[reason]} ${count(changes.length, 'file')}.`,
  }),
  'files.restored': ({ error }) =>
    error ? { text: error, title: 'The files were left as they were.', tone: 'bad' } : undefined,
  'limits.changed': ({ by, limits }) => ({
    text: `${by.name} set the limits to ${count(limits.turns, 'turn')} and ${limits.usd} USD.`,
  }),
  'step.claimed': null,
  'step.released': ({ failure }) =>
    failure && { text: failure.cause, title: 'An attempt at a step failed.', tone: 'warn' },
  'model.replied': ({ turn, content }) => ({ text: `Turn ${turn}`, detail: textOf(content) }),
  'model.discarded': ({ reason }) => ({ text: `A reply was discarded: ${reason}.`, tone: 'warn' }),
  'model.retrying': ({ cause, delayMs }) => {
    const wait = `Trying again in ${Math.ceil(delayMs / 1000)} s.`;
    return { text: `${cause} ${wait}`, title: `The model did not answer. ${wait}`, tone: 'warn' };
  },
  'model.consulted': ({ model, purpose, text }) => ({ text: `Asked ${model} for: ${purpose}.`, detail: text }),
  'context.repaired': ({ dropped, cause }) => ({
    text: `Dropped ${dropped} that the model would not take.`,
    detail: cause,
  }),
  'context.compacted': ({ keptFromTurn, recap }) => ({
    text: `Turns before ${keptFromTurn} were summarised.`,
    detail: recap,
  }),
  'tool.started': ({ label }) => ({ text: label }),
  'tool.prepared': null,
  'tool.waiting': ({ question, until, childId }) => ({
    text: question?.text ?? `waiting ${until ? `until ${until}` : `for ${childId}`}`,
  }),
  'tool.finished': ({ tool, status, summary }) => ({ text: `${oneLine(tool)}, ${status}: ${oneLine(summary, 300)}` }),
  'tool.resolved': null,
  'approval.requested': ({ tool }) => ({ text: `${tool} needs approval.` }),
  'approval.decided': ({ decision, by, reason }) => ({
    text: `${decision === 'approve' ? 'Approved' : 'Denied'} by ${by.name}.`,
    detail: reason,
  }),
  'approval.withdrawn': null,
  'child.waiting': null,
  'question.asked': null,
  'signal.refused': ({ cause }) => ({ text: cause, title: 'A Temporal signal was refused.', tone: 'warn' }),
  'message.received': ({ by, text }) => ({ text: `${by.name}: ${text}` }),
  'notice.sent': ({ text }) => ({ text: 'Dogged told the agent something.', detail: text }),
  'plan.updated': ({ steps }) => ({
    text: steps.map(({ status, title }) => `  ${STEP_MARKS[status]} ${oneLine(title)}`).join('\n'),
  }),
  'guard.triggered': ({ guard, text }) => ({ text, title: `The ${guard} guard stepped in.`, tone: 'warn' }),
  'feedback.given': ({ by, rating, comment }) => ({ text: `${by.name} rated the run ${rating}.`, detail: comment }),
  'alert.raised': ({ text }) => ({ text, tone: 'bad' }),
};

/** Gives nothing for bookkeeping, and for a type that only a later version knows. */
export function describeEvent<Type extends EventType>({ type, data }: RunEvent<Type>): Description | undefined {
  return DESCRIBERS[type]?.(data);
}
