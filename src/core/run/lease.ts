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
  /** Aborts then too, when the step is taken over, and when this worker is stopping. For work that is safe to drop. */
  yielding: AbortSignal;
  /** Aborts only when this worker is stopping. */
  workerStopping: AbortSignal;
  /** The journal's `update`, refused with `LeaseLapsed` once the lease has lapsed. */
  update<Result>(decide: (tx: Transaction) => Result): Promise<Result>;
  /** Throws `LeaseLapsed` once the lease has lapsed. An `update` that appends nothing may not have heard of that yet. */
  assertHeld(): Promise<void>;
  /** The journal's `update` with no such check, for the result of an effect that took place all the same. */
  report(decide: (tx: Transaction) => void): Promise<void>;
  /** Within `update`, before an effect: makes the step this attempt's own, so that any other attempt waits for it. */
  claim(tx: Transaction): void;
  /** The root's limits and all that its tree has spent, where the run is part of one. */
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
