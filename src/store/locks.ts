import { Mutex } from 'async-mutex';

export interface Locks {
  /** Runs `work` while no other holder of the same name does. */
  hold<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
}

/** Locks within this process. */
export function createLocks(): Locks {
  const mutexes = new Map<string, Mutex>();
  return {
    async hold(name, work) {
      const mutex = mutexes.get(name) ?? new Mutex();
      mutexes.set(name, mutex);
      try {
        return await mutex.runExclusive(work);
      } finally {
        if (!mutex.isLocked() && mutexes.get(name) === mutex) mutexes.delete(name);
      }
    },
  };
}
