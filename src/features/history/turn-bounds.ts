import type { EventReader } from '../../core/journal/events.ts';
import { abandonedIn } from '../../core/journal/history.ts';
import { Problem } from '../../core/run/problem.ts';
import { count } from '../../core/run/text.ts';

/** Where a turn ends in the journal, ignoring turns that a rewind abandoned. */
export interface TurnBounds {
  /** The last event of the turn's own work. */
  end: { seq: number; at: string };
  /** The last event that the next turn's request included, or the run's last event if there is no next turn. */
  seenThrough: number;
  /** The first message that came after `end` and no later than `seenThrough`. */
  nextMessage?: number;
}

export async function findTurn(
  events: EventReader,
  run: { id: string; seq: number; turns: number; createdAt: string },
  turn: number,
): Promise<TurnBounds> {
  if (turn > run.turns) {
    throw new Problem('invalid_input', `afterTurn: the run has had only ${count(run.turns, 'turn')}.`);
  }
  const isAbandoned = await abandonedIn(events, run.id, run.seq);
  let bounds: TurnBounds = { end: { seq: 1, at: run.createdAt }, seenThrough: run.seq };
  for await (const { seq, at, type, data } of events.scan(run.id, {
    types: ['model.replied', 'tool.prepared', 'tool.finished', 'message.received'],
    through: run.seq,
  })) {
    if (isAbandoned(seq)) continue;
    if (type === 'model.replied' && data.turn > turn) {
      const { end, nextMessage = Infinity } = bounds;
      return { end, seenThrough: data.saw, ...(nextMessage <= data.saw && { nextMessage }) };
    }
    if (type === 'message.received') bounds.nextMessage ??= seq;
    else bounds = { end: { seq, at }, seenThrough: run.seq };
  }
  return bounds;
}
