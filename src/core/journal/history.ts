import type { RunEvent } from '../run/events.ts';
import { abandonedBy, createEffectsSummary, endOfTurn } from '../run/rewind.ts';
import type { EventReader } from './events.ts';

/** Tells which of a run's events its model no longer sees, as things stood at `through`, or now. */
export async function abandonedIn(
  events: EventReader,
  runId: string,
  through?: number,
): Promise<(seq: number) => boolean> {
  const rewinds: RunEvent<'run.rewound'>[] = [];
  for await (const rewind of events.scan(runId, { types: ['run.rewound'], through })) rewinds.push(rewind);
  return abandonedBy(rewinds);
}

export interface TurnEnd {
  afterTurn: number;
  /** The last event of the turn. */
  toSeq: number;
  /** What the run did later, in words for a model that will not see it. */
  effects: string;
}

/** The end of the turn whose reply has the seq `position` (0: before any), or nothing where no turn follows it. */
export async function findTurnEnd(events: EventReader, runId: string, position: number): Promise<TurnEnd | undefined> {
  const [next] = await events.page(runId, { after: position, types: ['model.replied', 'run.rewound'], limit: 1 });
  if (!next) return undefined;
  const [reply] = await events.page(runId, { after: position - 1, through: position, types: ['model.replied'] });
  const toSeq = endOfTurn(next);
  const wasAbandoned = await abandonedIn(events, runId, toSeq);
  const effects = createEffectsSummary();
  for await (const event of events.scan(runId, { types: ['tool.started', 'tool.finished', 'message.received'] })) {
    if (event.seq > toSeq || wasAbandoned(event.seq)) effects.add(event);
  }
  return { afterTurn: reply?.data.turn ?? 0, toSeq, effects: effects.describe() };
}
