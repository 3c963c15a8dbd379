import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';

const SLICE_MS = 10;

/** Lets long synchronous work yield to the event loop. */
export function pacer(): { due(): boolean; rest(): Promise<void> } {
  let since = performance.now();
  return {
    due: () => performance.now() - since > SLICE_MS,
    async rest() {
      await nextTurn();
      since = performance.now();
    },
  };
}

/** Each file waits for the disk twice, so several go at once. */
const SIDE_BY_SIDE = 8;

export function forEachFile<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const limit = pLimit(SIDE_BY_SIDE);
  const pace = pacer();
  async function paced(item: Item): Promise<Result> {
    if (pace.due()) await pace.rest();
    return work(item);
  }
  return Promise.all(items.map((item) => limit(paced, item)));
}
