import { allHandlersFinished, CancellationScope, condition, defineSignal, setHandler } from '@temporalio/workflow';
import { DECIDE_SIGNAL, type Step, type StepOf, WAKE_SIGNAL } from '../core/run/protocol.ts';
import { recordDecision } from './run-activities.ts';

/** The workflow's signals. A wake only says that the journal has news, so redelivery after a reset is harmless. */
export interface Mailbox {
  /** Clears the news flag and calls `read`, so a signal that arrives during the read is not lost. */
  collect(read: (step: Step) => Promise<Step>, step: Step): Promise<Step>;
  waitForNews(step: StepOf<'wait'>): Promise<StepOf<'read'>>;
  hasNews(): Promise<boolean>;
  /** Whether continue-as-new is safe. The next execution rereads the journal, but would lose a pending cancel. */
  mayHandOver(): Promise<boolean>;
}

export function openMailbox(): Mailbox {
  let news = false;
  setHandler(defineSignal(WAKE_SIGNAL), () => {
    news = true;
  });
  setHandler(defineSignal<[unknown]>(DECIDE_SIGNAL), async (decision) => {
    await CancellationScope.nonCancellable(() => recordDecision(decision));
    news = true;
  });

  /** Waits until pending approval decisions are in the journal. Returns false if the workflow is cancelled. */
  async function finishHandlers(): Promise<boolean> {
    await CancellationScope.nonCancellable(() => condition(allHandlersFinished));
    return !CancellationScope.current().consideredCancelled;
  }

  let timedOutFor: number | undefined;
  /**
   * An outage can make `readAt` stale, so the timer starts from the later of `readAt` and Temporal's clock. If that
   * timer fires too early, the next one uses `readAt` alone, because the worker's clock decides when a deadline passes.
   */
  async function waitUntil(until: number, { reason, readAt = Date.now() }: StepOf<'wait'>): Promise<void> {
    const now = until === timedOutFor ? readAt : Math.max(readAt, Date.now());
    const woken = await condition(() => news, Math.max(until - now, 50), { summary: `Waiting: ${reason}` });
    timedOutFor = woken ? undefined : until;
  }

  return {
    collect(read, step) {
      news = false;
      return read(step);
    },
    async waitForNews(step) {
      await (step.until === undefined ? condition(() => news) : waitUntil(step.until, step));
      return { kind: 'read', at: step.at };
    },
    hasNews: async () => (await finishHandlers()) && news,
    mayHandOver: finishHandlers,
  };
}
