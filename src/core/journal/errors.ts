import { setTimeout as sleep } from 'node:timers/promises';
import { RetryLater } from '../run/lease.ts';
import { codeOf, messageOf } from '../run/problem.ts';

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;

export function isUniqueViolation(error: unknown): boolean {
  return ['SQLITE_CONSTRAINT_UNIQUE', 'SQLITE_CONSTRAINT_PRIMARYKEY', '23505'].includes(codeOf(error) ?? '');
}

/** The database is unreachable, full or overloaded, so a retry may succeed. A commit may have gone through. */
export class StoreUnavailable extends RetryLater {
  constructor(cause: unknown) {
    super(`The store is unavailable: ${messageOf(cause) || codeOf(cause)}`, { cause });
  }
}

/** Runs a SQLite call, and throws `StoreUnavailable` if the disk is full or failing or the file is busy. */
export function mapErrors<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw /^SQLITE_(FULL|IOERR|BUSY|CANTOPEN|READONLY|NOMEM)/.test(codeOf(error) ?? '')
      ? new StoreUnavailable(error)
      : error;
  }
}

/** Runs `work` again for as long as the store is unavailable, or until `signal` aborts. */
export async function retryWhileDown<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof StoreUnavailable) || signal.aborted) throw error;
      await sleep(pauseMs);
    }
  }
}
