import type { DataOf } from '../../core/run/events.ts';
import { canonicalJson } from '../../core/run/json.ts';
import type { Effect } from '../../core/run/results.ts';
import type { Waste } from './report.ts';

const CALLS_REMEMBERED = 100;

export interface FinishedCall {
  input: unknown;
  effect: Effect;
  result: DataOf<'tool.finished'>;
}

/** A person stopped the run or wrote to it, so the call says nothing about the agent or the tool. */
export function wasInterrupted({ code }: FinishedCall['result']): boolean {
  return code === 'not_run' || code === 'unread_message';
}

export function hasFailed(result: FinishedCall['result']): boolean {
  return result.status === 'unknown' || (result.status === 'error' && !wasInterrupted(result));
}

/**
 * The one definition of a wasted call: it ended in an error, or it had the same input and the same result as an
 * earlier call with no change or sleep in between. A denial is a person's choice, and is counted apart.
 */
export function createWasteJudge() {
  let known: string[] = [];
  return {
    /** Give it each call of a run, in order. */
    judge({ input, effect, result }: FinishedCall): Waste | null {
      const { tool, status, summary, whole, text, changes = [] } = result;
      if (status !== 'ok') return status === 'error' && hasFailed(result) ? 'failed' : null;
      const print = canonicalJson([tool, input, summary, whole ?? text]);
      if (known.includes(print)) return 'repeated';
      const changedSomething = changes.length > 0 || effect === 'external' || tool === 'sleep';
      known = changedSomething ? [print] : [...known.slice(1 - CALLS_REMEMBERED), print];
      return null;
    },
    /** Call when the model has new information or has lost earlier results, so that a repeat is not waste. */
    reset(): void {
      known = [];
    },
  };
}
