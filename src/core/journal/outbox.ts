import { sql } from 'kysely';
import type { RunEvent } from '../run/events.ts';
import type { RunState } from '../run/state.ts';
import type { Backend } from './backend.ts';
import type { Database, Projection } from './schema.ts';

/** Work that must follow an event even across a crash, such as writing a log or notifying a parent run. */
export interface Reaction {
  /** Unique. It is stored in the outbox for retries, and shown when the reaction fails. */
  name: string;
  /** Called when the event is stored and again before `react`, so it must depend only on data that never changes. */
  wants(event: RunEvent, run: Pick<RunState, 'id' | 'setup'>): boolean;
  /** Runs at least once, so it must be safe to repeat. It must be quick: slow work belongs in a workflow that it starts. */
  react(event: RunEvent, run: Pick<RunState, 'id' | 'setup'>): Promise<unknown>;
}

export interface Due {
  runId: string;
  seq: number;
  /** The reaction to retry, or null for every reaction that wants the event. */
  reaction: string | null;
  failures: number;
}

export type Retry = Due & { afterMs: number };

const idOf = ({ runId, seq, reaction }: Omit<Due, 'failures'>): string =>
  reaction === null ? `${runId}:${seq}` : `${runId}:${seq}:${reaction}`;

/** A transactional outbox of pending reactions. One row is written with an event; a failed reaction gets its own. */
export function createOutbox({ db, transact, clock }: Backend) {
  const reactions: Reaction[] = [];
  // The absolute difference, so that a clock that is set back delays nothing.
  const isDue = sql<boolean>`abs(${clock} - held_at) >= hold_ms`;
  return {
    reactions,
    project(trx: Database, state: RunState, event: RunEvent): ReturnType<Projection> {
      if (!reactions.some((reaction) => reaction.wants(event, state))) return undefined;
      const id = idOf({ runId: state.id, seq: event.seq, reaction: null });
      return trx.insertInto('outbox').values({ id, run_id: state.id, seq: event.seq, due_at: event.at }).execute();
    },
    /** Leases the rows that are due, which hides them from other processes for `leaseMs`. */
    async take(limit: number, leaseMs: number): Promise<Due[]> {
      const due = await db.selectFrom('outbox').select('id').where(isDue).orderBy('due_at').limit(limit).execute();
      const ids = due.map(({ id }) => id);
      if (ids.length === 0) return [];
      return db
        .updateTable('outbox')
        .set({ held_at: clock, hold_ms: leaseMs })
        .where('id', 'in', ids)
        .where(isDue)
        .returning(['run_id as runId', 'seq', 'reaction', 'failures'])
        .execute();
    },
    /** Deletes the leased rows, and inserts a row for each retry. */
    async settle(taken: Due[], retries: Retry[]): Promise<void> {
      if (taken.length === 0) return;
      await transact(async (trx) => {
        const rows = await trx.deleteFrom('outbox').where('id', 'in', taken.map(idOf)).returningAll().execute();
        for (const retry of retries) {
          const { runId, seq, reaction, failures, afterMs } = retry;
          // The row is missing if the run has been deleted, or if another process has settled it.
          const row = rows.find((each) => each.run_id === runId && each.seq === seq);
          if (!row) continue;
          await trx
            .insertInto('outbox')
            .values({ ...row, id: idOf(retry), reaction, failures, held_at: clock, hold_ms: afterMs })
            .onConflict((conflict) => conflict.doNothing())
            .execute();
        }
      });
    },
  };
}
