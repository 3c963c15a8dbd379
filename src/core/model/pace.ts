import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { createLocks } from '../journal/locks.ts';

const FIRST_GAP_MS = 50;
const LONGEST_GAP_MS = 10_000;
const HALF_LIFE_MS = 5000;
const NEGLIGIBLE_MS = 5;

type Pace = ReturnType<typeof createPace>;

/**
 * Spaces out calls to one model after a rate limit, so that runs share the slow-down rather than each hitting the
 * limit. Each 429 doubles the gap between calls, and the gap then decays over time.
 */
function createPace() {
  const queues = createLocks();
  let widened = { at: 0, toMs: 0 };
  let servedAt = -Infinity;
  const gapMs = (): number => widened.toMs / 2 ** ((performance.now() - widened.at) / HALF_LIFE_MS);

  return {
    isSlowed: (): boolean => gapMs() > NEGLIGIBLE_MS,
    /** Each user has a queue of their own, so that one's backlog never holds up another. */
    awaitTurn: (user: string, signal: AbortSignal): Promise<void> =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        signal.addEventListener('abort', () => reject(signal.reason), { once: true });
        queues.hold(user, () => sleep(gapMs(), undefined, { signal })).then(resolve, reject);
      }),
    /** Notes a rate limit on a call that was made at `askedAt`. */
    refused(askedAt: number): void {
      // A call sent before the gap was last widened says nothing about the current gap.
      if (askedAt < widened.at) return;
      widened = { at: performance.now(), toMs: Math.min(Math.max(2 * gapMs(), FIRST_GAP_MS), LONGEST_GAP_MS) };
    },
    served(): void {
      servedAt = performance.now();
    },
    /** Whether a call has got through lately, which tells a busy provider from one that serves nobody. */
    servedWithin: (ms: number): boolean => performance.now() - servedAt < ms,
  };
}

/** Providers limit each model apart from the others. */
export function createPaces(): (model: string) => Pace {
  const paces = new LRUCache<string, Pace>({ max: 100, memoMethod: createPace });
  return (model) => paces.memo(model);
}
