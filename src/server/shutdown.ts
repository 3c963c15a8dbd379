import { Problem } from '../core/run/problem.ts';

const STEP_PATIENCE_MS = 10_000;

export interface Shutdown {
  /** A step that hangs, as on a frozen database, counts as failed, unless it is `selfBounded`. */
  add(step: () => unknown, options?: { selfBounded: boolean }): void;
  /** Runs the steps once, last to first. One that fails stops no other, and the first failure is thrown at the end. */
  run(): Promise<void>;
}

function bounded(step: () => unknown): Promise<unknown> {
  const overdue = new Problem('stop_overdue', 'A part of the server did not stop in time, and was cut off.');
  let timer: NodeJS.Timeout;
  return new Promise((resolve, reject) => {
    timer = setTimeout(reject, STEP_PATIENCE_MS, overdue);
    Promise.resolve(step()).then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}

export function createShutdown(): Shutdown {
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
    add: (step, options) => void steps.push(options?.selfBounded ? step : () => bounded(step)),
    run: () => (running ??= runAll()),
  };
}
