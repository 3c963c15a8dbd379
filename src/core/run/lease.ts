import type { PendingRequest } from './events.ts';
import type { Budget } from './limits.ts';
import type { Transaction } from './state.ts';
import type { Usage } from './usage.ts';

/**
 * One attempt's right to carry out one step of a run. It lapses when another Temporal execution takes the run over, or
 * another attempt takes the step over.
 */
export interface Lease {
  runId: string;
  /** Temporal's count of attempts at this activity, from 1. */
  attempt: number;
  /** Aborts when the run is cancelled, ended or taken over by another execution. */
  signal: AbortSignal;
  /** Like `signal`, but also aborts when the step is taken over or the worker stops. For work that can be redone. */
  yielding: AbortSignal;
  /** Aborts only when this worker is stopping. */
  workerStopping: AbortSignal;
  /** The journal's `update`, refused with `LeaseLapsed` once the lease has lapsed. */
  update<Result>(decide: (tx: Transaction) => Result): Promise<Result>;
  /** Throws `LeaseLapsed` if the lease has lapsed. An `update` that emits nothing may miss that, by using the cache. */
  assertHeld(): Promise<void>;
  /** The journal's `update` without fencing, to record the result of an effect that has already happened. */
  report(decide: (tx: Transaction) => void): Promise<void>;
  /** Call within `update`, before an effect. Takes the step's fencing token, so that other attempts wait. */
  claim(tx: Transaction): void;
  /** The root run's limits and the total spent by its tree. Undefined for a run with no parent or sub-agents. */
  sharedBudget(): Promise<Budget | undefined>;
  /** Makes a call to the model within the limits. The call is journalled first, so that it counts even if it is cut off. */
  spend<Paid extends { usage: Usage }>(request: PendingRequest, call: () => Promise<Paid>): Promise<Paid>;
}

interface RetryOptions extends ErrorOptions {
  delayMs?: number;
  /** Shown as the run's `reason`, for a wait that no other event explains. */
  reason?: string;
}

/** Thrown through a tool or a turn to have the activity tried again, after `delayMs` where that is given. */
export class RetryLater extends Error {
  readonly delayMs: number | undefined;
  readonly reason: string | undefined;

  constructor(message: string, options: RetryOptions = {}) {
    super(message, options);
    this.name = 'RetryLater';
    this.delayMs = options.delayMs;
    this.reason = options.reason;
  }
}

export class LeaseLapsed extends RetryLater {
  constructor() {
    super('Another attempt has taken this step over.');
  }
}
