import { randomBytes } from 'node:crypto';
import type { Backend } from './backend.ts';

export const HEARTBEAT_MS = 1000;

/** A worker counts as dead once another has stored this many heartbeats without seeing a new one from it. */
const MISSED_HEARTBEATS = 6;

/**
 * Tracks which workers are alive. Each stores heartbeats and removes the workers that have stopped. Silence is counted
 * in the observer's own heartbeats, so neither a wrong clock nor a stalled store makes a worker look dead.
 */
export function createWorkers({ db, shared }: Backend) {
  const self = randomBytes(6).toString('base64url');
  let lastSeen = new Map<string, { heartbeats: number; missed: number }>();

  async function removeTheSilent(): Promise<void> {
    const seen: typeof lastSeen = new Map();
    for (const { id, heartbeats } of await db.selectFrom('workers').selectAll().execute()) {
      const earlier = lastSeen.get(id);
      const missed = earlier?.heartbeats === heartbeats ? earlier.missed + 1 : 0;
      if (missed < MISSED_HEARTBEATS) seen.set(id, { heartbeats, missed });
      else await db.deleteFrom('workers').where('id', '=', id).where('heartbeats', '=', heartbeats).execute();
    }
    lastSeen = seen;
  }

  return {
    /** This process's worker id. */
    self,
    async isAlive(id: string): Promise<boolean> {
      // A store that is not shared has had no other worker since this one started.
      if (id === self || !shared) return id === self;
      return (await db.selectFrom('workers').select('id').where('id', '=', id).executeTakeFirst()) !== undefined;
    },
    /** Whether this worker has the lowest id of those alive, as of its last heartbeat. The leader runs the periodic jobs. */
    isLeader: (): boolean => [...lastSeen.keys()].every((id) => id >= self),
    async heartbeat(): Promise<void> {
      if (!shared) return;
      await db
        .insertInto('workers')
        .values({ id: self, heartbeats: 0 })
        .onConflict((row) => row.column('id').doUpdateSet((eb) => ({ heartbeats: eb('workers.heartbeats', '+', 1) })))
        .execute();
      await removeTheSilent();
    },
    /** Removes this worker from the store, so that no other worker waits for its steps. */
    async leave(): Promise<void> {
      if (shared) await db.deleteFrom('workers').where('id', '=', self).execute();
    },
  };
}
