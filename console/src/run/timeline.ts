import { textOf, unwrapCall } from '../../../src/core/run/conversation.ts';
import type { IgnoredBy } from '../../../src/core/run/event-readers.ts';
import type { Block, DataOf, Delta, RunEvent } from '../../../src/core/run/events.ts';
import { abandonedBy } from '../../../src/core/run/rewind.ts';
import { hasEnded, type PlanStep, type StatusInfo } from '../../../src/core/run/run.ts';
import { addUsage, NO_USAGE, type Usage } from '../../../src/core/run/usage.ts';
import { type Note, noteFor } from './notes.ts';

export interface CallEntry {
  kind: 'call';
  tool: string;
  input: unknown;
  startedAt?: string;
  finishedAt?: string;
  waitsFor?: string;
  childId?: string;
  decision?: DataOf<'approval.decided'>;
  result?: DataOf<'tool.finished'>;
}

type Content =
  | { kind: 'message'; from: string; text: string; files?: string[] }
  | { kind: 'reply'; turn: number; text: string; thinking: string; usage: Usage }
  | { kind: 'ending'; statusInfo: StatusInfo }
  | ({ kind: 'note' } & Note)
  | CallEntry;

/** One row of a run's page. It is replaced when it changes, so rows that have not are not drawn again. */
export type Entry<Kind = Content['kind']> = Extract<Content, { kind: Kind }> & { seq: number; at: string };

/** The reply that the model is writing now. */
export interface Draft {
  turn: number;
  attempt: number;
  text: string;
  thinking: string;
}

/** A run as people read it. `addEvent` changes it in place, in time that does not grow with the run. */
export interface Timeline {
  seq: number;
  entries: Entry[];
  draft?: Draft;
  statusInfo: StatusInfo;
  turns: number;
  usage: Usage;
  plan: PlanStep[];
  /** The seq of the last event that may have changed a file. */
  filesChangedAt: number;
  isAbandoned(seq: number): boolean;
  rewinds: RunEvent<'run.rewound'>[];
  plans: RunEvent<'plan.updated'>[];
  /** Where each unfinished call is in `entries`. */
  openCalls: Map<string, number>;
}

export function newTimeline(): Timeline {
  return {
    seq: 0,
    entries: [],
    statusInfo: { status: 'queued', reason: null, result: null, error: null },
    turns: 0,
    usage: NO_USAGE,
    plan: [],
    filesChangedAt: 0,
    isAbandoned: () => false,
    rewinds: [],
    plans: [],
    openCalls: new Map(),
  };
}

export function addDelta(timeline: Timeline, { turn, attempt, kind, text }: Delta['data']): void {
  const { draft } = timeline;
  const isSame = draft?.turn === turn && draft.attempt === attempt;
  const before = isSame ? draft : { turn, attempt, text: '', thinking: '' };
  timeline.draft = { ...before, [kind]: before[kind] + text };
}

function thinkingOf(content: Block[]): string {
  return content.flatMap((block) => (block.type === 'thinking' ? [String(block.thinking)] : [])).join('\n\n');
}

function addReply(timeline: Timeline, { seq, at, data }: RunEvent<'model.replied'>): void {
  const { turn, content, usage, calls } = data;
  timeline.turns = turn;
  timeline.entries.push({ kind: 'reply', seq, at, turn, usage, text: textOf(content), thinking: thinkingOf(content) });
  const uses = new Map(content.map((block) => [block.id, block]));
  for (const { id, tool } of calls) {
    const use = uses.get(id);
    const input = use && unwrapCall(use).input;
    timeline.openCalls.set(id, timeline.entries.push({ kind: 'call', seq, at, tool, input }) - 1);
  }
}

function updateCall({ entries, openCalls }: Timeline, callId: string, change: Partial<CallEntry>): void {
  const index = openCalls.get(callId);
  if (index !== undefined) entries[index] = { ...(entries[index] as Entry<'call'>), ...change };
  if (change.result) openCalls.delete(callId);
}

function rewind(timeline: Timeline, event: RunEvent<'run.rewound'>): void {
  timeline.rewinds.push(event);
  timeline.isAbandoned = abandonedBy(timeline.rewinds);
  timeline.turns = event.data.afterTurn;
  timeline.plan = timeline.plans.findLast(({ seq }) => !timeline.isAbandoned(seq))?.data.steps ?? [];
}

const endsDraft = ({ type, data }: RunEvent): boolean =>
  type.startsWith('model.') || type === 'run.rewound' || (type === 'run.status' && hasEnded(data.status));

export function addEvent(timeline: Timeline, event: RunEvent): void {
  const { seq, at } = event;
  const add = (content: Content): void => void timeline.entries.push({ ...content, seq, at });
  timeline.seq = seq;
  if (endsDraft(event)) timeline.draft = undefined;
  if ('usage' in event.data) timeline.usage = addUsage(timeline.usage, event.data.usage);

  switch (event.type) {
    case 'run.created':
      add({ kind: 'message', from: event.data.user, text: event.data.goal, files: event.data.files });
      break;
    case 'message.received':
      add({ kind: 'message', from: event.data.by.name, text: event.data.text });
      break;
    case 'run.status':
      timeline.statusInfo = event.data;
      if (event.data.result || event.data.error) add({ kind: 'ending', statusInfo: event.data });
      break;
    case 'run.rewound':
      rewind(timeline, event);
      break;
    case 'run.forked':
      timeline.usage = NO_USAGE;
      break;
    case 'files.restored':
      timeline.filesChangedAt = seq;
      break;
    case 'model.replied':
      addReply(timeline, event);
      break;
    case 'plan.updated':
      timeline.plans.push(event);
      timeline.plan = event.data.steps;
      break;
    case 'approval.requested':
      updateCall(timeline, event.data.callId, { waitsFor: 'approval' });
      break;
    case 'approval.withdrawn':
      updateCall(timeline, event.data.callId, { waitsFor: undefined });
      break;
    case 'approval.decided':
      updateCall(timeline, event.data.callId, { waitsFor: undefined, decision: event.data });
      break;
    case 'tool.started':
      updateCall(timeline, event.data.callId, { waitsFor: undefined, startedAt: at });
      break;
    case 'tool.waiting':
      updateCall(timeline, event.data.callId, { waitsFor: event.data.reason, childId: event.data.childId });
      break;
    case 'tool.finished':
      updateCall(timeline, event.data.callId, { waitsFor: undefined, finishedAt: at, result: event.data });
      timeline.usage = { ...timeline.usage, ms: timeline.usage.ms + event.data.ms };
      if (event.data.changes?.length || event.data.tool === 'delegate') timeline.filesChangedAt = seq;
      break;
    default:
      event.type satisfies IgnoredBy<'timeline'>;
  }
  const note = noteFor(event);
  if (note) add({ kind: 'note', ...note });
}
