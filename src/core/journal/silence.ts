import { StoreUnavailable } from './errors.ts';

const TICK_MS = 1000;
/** Counts ticks rather than time, so that a stall of this process is not mistaken for a silent server. */
const SILENT_AFTER_TICKS = 3;

export type SilenceWatch = ReturnType<typeof watchSilence>;

/**
 * Tells a server that has stopped answering from one that is busy with a slow query, which still answers a ping.
 * `onOutage` is called at every tick while the server is silent, and whenever a ping fails.
 */
export function watchSilence(ping: () => Promise<unknown>, onOutage: () => void) {
  const waiting = new Set<(error: Error) => void>();
  const silence = (): Error => new StoreUnavailable(new Error('it does not answer'));
  let pinging = false;
  let quietTicks = 0;

  const timer = setInterval(async () => {
    if (!pinging) {
      [pinging, quietTicks] = [true, 0];
      await ping().catch(onOutage);
      [pinging, quietTicks] = [false, 0];
    } else if (++quietTicks >= SILENT_AFTER_TICKS) {
      for (const giveUp of waiting) giveUp(silence());
      waiting.clear();
      onOutage();
    }
  }, TICK_MS);

  return {
    /** Waits for `ask` only while the server answers. An answer that comes after that goes to `discard`. */
    guard: <Answer>(ask: () => Promise<Answer>, discard?: (late: Answer) => unknown): Promise<Answer> =>
      new Promise((resolve, reject) => {
        if (quietTicks >= SILENT_AFTER_TICKS) return reject(silence());
        waiting.add(reject);
        ask()
          .then((answer) => {
            quietTicks = 0;
            return waiting.delete(reject) ? resolve(answer) : discard?.(answer);
          })
          .catch((error) => waiting.delete(reject) && reject(error));
      }),
    stop: (): void => clearInterval(timer),
  };
}
