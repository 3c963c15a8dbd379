import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../run/problem.ts';

const PATIENCE_MS = 4000;
const LONGEST_PAUSE_MS = 20;
/** A file that nobody has found busy for this long is taken to have been free meanwhile. */
const FORGET_MS = 1000;

const isBusy = (error: unknown): boolean => !!codeOf((error as Error).cause)?.startsWith('SQLITE_BUSY');

export type BusyWait = <Result>(work: () => Result | Promise<Result>, writes?: boolean) => Promise<Result>;

/**
 * Retries while another process writes to the file. SQLite's own wait blocks the thread, so one process frozen in a
 * transaction would freeze the others. Callers share one deadline, so that a queue of them fails together.
 */
export function createBusyWait(): BusyWait {
  let busy: { since: number; last: number } | undefined;
  return async (work, writes = true) => {
    for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      try {
        const result = await work();
        if (writes) busy = undefined;
        return result;
      } catch (error) {
        if (!isBusy(error)) throw error;
        const now = performance.now();
        busy = { since: busy && now - busy.last < FORGET_MS ? busy.since : now, last: now };
        if (now - busy.since > PATIENCE_MS) throw error;
        await sleep(pauseMs);
      }
    }
  };
}
