import { allHandlersFinished, CancellationScope, condition, defineSignal, setHandler } from '@temporalio/workflow';
import { DECIDE_SIGNAL, type Step, type StepOf, WAKE_SIGNAL } from '../core/run/protocol.ts';
import { recordDecision } from './run-activities.ts';

/** A signal says only that the journal has news, so one that a reset delivers again does no harm. */
export interface Mailbox {
  /** Calls `read`, which takes in all the news so far. */
  collect(read: (step: Step) => Promise<Step>, step: Step): Promise<Step>;
  waitForNews(step: StepOf<'wait'>): Promise<StepOf<'read'>>;
  hasNews(): Promise<boolean>;
  /** Whether a new execution can take over. It would read the news for itself, but not inherit a cancel. */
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

  /** Lets decisions under way reach the journal, so that the execution can close without losing one. */
  async function settleDown(): Promise<boolean> {
    await CancellationScope.nonCancellable(() => condition(allHandlersFinished));
    return !CancellationScope.current().consideredCancelled;
  }

  return {
    collect(read, step) {
      news = false;
      return read(step);
    },
    async waitForNews({ at, reason, until }) {
      if (until === undefined) await condition(() => news);
      else await condition(() => news, Math.max(until - Date.now(), 50), { summary: `Waiting: ${reason}` });
      return { kind: 'read', at };
    },
    hasNews: async () => (await settleDown()) && news,
    mayHandOver: settleDown,
  };
}
