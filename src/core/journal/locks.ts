import { Mutex } from 'async-mutex';
import { StoreUnavailable } from './errors.ts';

export interface Locks {
  /** Runs `work` while no other holder of the same name does. */
  hold<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
}

const TURNED_AWAY = new StoreUnavailable(new Error('the holder of a lock cannot reach it'));

/**
 * In-process locks. If a holder finds the store unavailable, the waiters for that lock fail at once rather than time
 * out one by one. `turnAway` fails the waiters of every lock in the same way.
 */
export function createLocks(): Locks & { turnAway(): void } {
  const mutexes = new Map<string, Mutex>();
  return {
    async hold(name, work) {
      const mutex = mutexes.get(name) ?? new Mutex(TURNED_AWAY);
      mutexes.set(name, mutex);
      const release = await mutex.acquire();
      try {
        return await work();
      } catch (error) {
        if (error instanceof StoreUnavailable) mutex.cancel();
        throw error;
      } finally {
        release();
        if (!mutex.isLocked()) mutexes.delete(name);
      }
    },
    turnAway: () => mutexes.forEach((mutex) => mutex.cancel()),
  };
}
