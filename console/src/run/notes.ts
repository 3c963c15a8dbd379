import type { RunEvent } from '../../../src/core/run/events.ts';
import { count } from '../../../src/core/run/text.ts';
import { duration, money } from '../format.ts';
import type { Tone } from '../ui/states.tsx';

/** Something that happened to a run, and was neither said nor called. */
export interface Note {
  text: string;
  tone?: Tone;
  detail?: string;
  runId?: string;
}

const RESTORES = { undo: 'undid the changes to', redo: 'redid the changes to', fork: 'restored' };

export function noteFor({ type, data }: RunEvent): Note | undefined {
  switch (type) {
    case 'run.status':
      return data.by && data.status === 'running' ? { text: `${data.by.name} resumed the run.` } : undefined;
    case 'run.cancelling':
      return { text: `${data.by.name} cancelled the run.` };
    case 'run.rewound':
      return { tone: 'warn', text: `Rewound to turn ${data.afterTurn}. The agent forgets the abandoned turns.` };
    case 'run.forked':
      return { text: `Forked after turn ${data.afterTurn}.`, runId: data.from };
    case 'files.restoring':
      return { text: `${data.by.name} ${RESTORES[data.reason]} ${count(data.changes.length, 'file')}.` };
    case 'files.restored':
      return data.error ? { tone: 'bad', text: 'The files were left as they were.', detail: data.error } : undefined;
    case 'feedback.given':
      return { text: `${data.by.name} rated the run ${data.rating}.`, detail: data.comment };
    case 'limits.changed':
      return {
        text: `${data.by.name} set the limits to ${count(data.limits.turns, 'turn')} and ${money(data.limits.usd)}.`,
      };
    case 'model.retrying':
      return {
        tone: 'warn',
        text: `The model did not answer. Trying again in ${duration(data.delayMs)}.`,
        detail: data.cause,
      };
    case 'step.released':
      return data.failure && { tone: 'warn', text: 'An attempt at a step failed.', detail: data.failure.cause };
    case 'model.discarded':
      return { tone: 'warn', text: `A reply was discarded: ${data.reason}.` };
    case 'model.consulted':
      return { text: `Consulted a model: ${data.purpose}.`, detail: data.text };
    case 'context.compacted':
      return { text: `Turns before ${data.keptFromTurn} were summarised to make room.`, detail: data.recap };
    case 'context.repaired':
      return { text: `Dropped ${data.dropped} that the model would not take.`, detail: data.cause };
    case 'notice.sent':
      return { text: 'Dogged told the agent something.', detail: data.text };
    case 'guard.triggered':
      return { tone: 'warn', text: `The ${data.guard} guard stepped in.`, detail: data.text };
    case 'alert.raised':
      return { tone: 'bad', text: data.text };
    case 'signal.refused':
      return { tone: 'warn', text: 'A Temporal signal was refused.', detail: data.cause };
    default:
      return undefined;
  }
}
