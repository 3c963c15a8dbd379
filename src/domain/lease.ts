import type { Budget } from './limits.ts';
import type { Transaction } from './state.ts';

/** An activity's right to act for a run. It lapses when another Temporal execution takes the run over. */
export interface Lease {
  runId: string;
  /** Temporal's count of attempts at this activity, from 1. */
  attempt: number;
  /** Aborts when the run is cancelled, ended or taken over. */
  signal: AbortSignal;
  /** Aborts then too, and when this worker is stopping. For work that is safe to drop and do again. */
  yielding: AbortSignal;
  /** The journal's `update`, refused once the lease has lapsed. */
  update<Result>(decide: (tx: Transaction) => Result): Promise<Result>;
  /** The root's limits and all that its tree has spent, where the run is part of one. */
  sharedBudget(): Promise<Budget | undefined>;
}

/** Thrown through a tool or a turn to have the activity tried again, after `delayMs` where that is given. */
export class RetryLater extends Error {
  readonly delayMs: number | undefined;

  constructor(message: string, options: ErrorOptions & { delayMs?: number } = {}) {
    super(message, options);
    this.name = 'RetryLater';
    this.delayMs = options.delayMs;
  }
}
