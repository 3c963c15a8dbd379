/** How many calls may wait on one worker. Each costs a heartbeat, so a longer backlog is left with Temporal. */
export const MOST_WAITING = 100;

interface Waiter {
  user: string;
  since: number;
  settle(release?: () => void): void;
}

/**
 * Shares a worker's slots among users. A user must leave as many slots free as they hold, up to a tenth of all. So a
 * lone user gets nine tenths, the next gets half of the rest, and the last slot goes to a user who has none.
 */
export function createSlots(size: number) {
  const reserve = Math.min(Math.ceil(size / 10), size - 1);
  const held = new Map<string, number>();
  const waiting = new Set<Waiter>();
  let free = size;

  const heldBy = ({ user }: Waiter): number => held.get(user) ?? 0;

  function count(waiter: Waiter, change: 1 | -1): void {
    free -= change;
    held.set(waiter.user, heldBy(waiter) + change);
    if (heldBy(waiter) === 0) held.delete(waiter.user);
  }

  function serve(): void {
    for (;;) {
      const [next] = [...waiting].sort((a, b) => heldBy(a) - heldBy(b) || a.since - b.since);
      if (!next || free <= Math.min(heldBy(next), reserve)) return;
      count(next, 1);
      next.settle(() => {
        count(next, -1);
        serve();
      });
    }
  }

  function lastOfLongestQueue(): Waiter | undefined {
    const lengths = new Map<string, number>();
    for (const { user } of waiting) lengths.set(user, (lengths.get(user) ?? 0) + 1);
    const lengthOf = ({ user }: Waiter): number => lengths.get(user) ?? 0;
    return [...waiting].sort((a, b) => lengthOf(b) - lengthOf(a) || b.since - a.since)[0];
  }

  return {
    /**
     * Resolves with a function that releases the slot, or with undefined if the caller must ask again later, because
     * `signal` aborted or too many are waiting. One user's calls are served in order of `since`, oldest first.
     */
    take: (user: string, since: number, signal: AbortSignal): Promise<(() => void) | undefined> =>
      new Promise((resolve) => {
        if (signal.aborted) return resolve(undefined);
        const leave = (): void => waiter.settle();
        const waiter: Waiter = {
          user,
          since,
          settle(release) {
            waiting.delete(waiter);
            signal.removeEventListener('abort', leave);
            resolve(release);
          },
        };
        signal.addEventListener('abort', leave);
        waiting.add(waiter);
        serve();
        if (waiting.size > MOST_WAITING) lastOfLongestQueue()?.settle();
      }),
  };
}
