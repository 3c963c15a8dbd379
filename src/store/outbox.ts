import type { RunEvent } from '../domain/events.ts';
import type { RunState } from '../domain/state.ts';
import type { Database, Projection } from './schema.ts';

/** Something that must follow an event, whatever crashes in between: a log to write, a parent to tell. */
export interface Reaction {
  /** Asked in the transaction that stores the event, and again before `react`, so it goes by what never changes. */
  wants(event: RunEvent, run: Pick<RunState, 'id' | 'setup'>): boolean;
  /** Runs at least once, so it must be safe to repeat. It must be quick: slow work belongs in a workflow that it starts. */
  react(event: RunEvent, run: Pick<RunState, 'id' | 'setup'>): Promise<unknown>;
}

export interface Due {
  runId: string;
  seq: number;
}

/** The events whose reactions are still owed. A row is written with its event, and removed once they have all run. */
export interface Outbox {
  reactions: Reaction[];
  project: Projection;
  /** Takes events that are due, and keeps them from other processes for `leaseMs`. */
  take(limit: number, leaseMs: number): Promise<Due[]>;
  settle(done: Due[]): Promise<void>;
}

export function createOutbox(db: Database): Outbox {
  const reactions: Reaction[] = [];
  const idOf = ({ runId, seq }: Due): string => `${runId}:${seq}`;
  return {
    reactions,
    project(trx, state, event) {
      if (!reactions.some((reaction) => reaction.wants(event, state))) return undefined;
      const row = { id: idOf({ runId: state.id, seq: event.seq }), run_id: state.id, seq: event.seq, due_at: event.at };
      return trx.insertInto('outbox').values(row).execute();
    },
    async take(limit, leaseMs) {
      const now = new Date().toISOString();
      const due = await db
        .selectFrom('outbox')
        .select('id')
        .where('due_at', '<=', now)
        .orderBy('due_at')
        .limit(limit)
        .execute();
      if (due.length === 0) return [];
      return db
        .updateTable('outbox')
        .set({ due_at: new Date(Date.now() + leaseMs).toISOString() })
        .where(
          'id',
          'in',
          due.map(({ id }) => id),
        )
        .where('due_at', '<=', now)
        .returning(['run_id as runId', 'seq'])
        .execute();
    },
    async settle(done) {
      if (done.length > 0) await db.deleteFrom('outbox').where('id', 'in', done.map(idOf)).execute();
    },
  };
}
