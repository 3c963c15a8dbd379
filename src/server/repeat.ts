import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';

/** Runs `task` now, and again `everyMs` after each run ends. A failure is logged and does not stop the loop. */
export function repeat(log: Logger, name: string, everyMs: number, task: (signal: AbortSignal) => Promise<unknown>) {
  let stopped = false;
  let working = new AbortController();
  let waiting = new AbortController();
  const loop = (async () => {
    while (!stopped) {
      // A signal for each round, because Temporal's client adds a listener with every call and removes none.
      [working, waiting] = [new AbortController(), new AbortController()];
      const { signal } = working;
      setMaxListeners(0, signal);
      await task(signal).catch(
        (error) => signal.aborted || log.warn({ err: error }, `${name} failed, and will be tried again.`),
      );
      await sleep(everyMs, undefined, { signal: waiting.signal }).catch(() => {});
    }
  })();
  return {
    /** Skips the next wait. */
    hurry: (): void => waiting.abort(),
    /** Aborts the task's signal, and waits for it to end. */
    stop(): Promise<void> {
      stopped = true;
      working.abort();
      waiting.abort();
      return loop;
    },
  };
}
