export interface Shutdown {
  add(step: () => unknown): void;
  /** Runs the steps once, last to first. One that fails stops no other, and the first failure is thrown at the end. */
  run(): Promise<void>;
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

  return { add: (step) => void steps.push(step), run: () => (running ??= runAll()) };
}
