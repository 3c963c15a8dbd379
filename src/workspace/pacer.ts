import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 10;

/** Lets a long stretch of synchronous work give way to the rest of the server. */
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
