import { Problem } from '../core/run/problem.ts';

const STEP_PATIENCE_MS = 10_000;

function bounded(step: () => unknown): Promise<unknown> {
  const overdue = new Problem('stop_overdue', 'A part of the server did not stop in time, and was cut off.');
  let timer: NodeJS.Timeout;
  return new Promise((resolve, reject) => {
    timer = setTimeout(reject, STEP_PATIENCE_MS, overdue);
    Promise.resolve(step()).then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}

export type Shutdown = ReturnType<typeof createShutdown>;

export function createShutdown() {
  const steps: (() => unknown)[] = [];
  let running: Promise<void> | undefined;

  async function runAll(): Promise<void> {
    const failures: unknown[] = [];
    for (const step of steps.toReversed()) {
      try {
        await step();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }

  return {
    /** A step that hangs, as on a frozen database, counts as failed, unless it is `selfBounded`. */
    add: (step: () => unknown, options?: { selfBounded: boolean }): void =>
      void steps.push(options?.selfBounded ? step : () => bounded(step)),
    /** Runs the steps once, last to first. One that fails stops no other, and the first failure is thrown at the end. */
    run: (): Promise<void> => (running ??= runAll()),
  };
}
