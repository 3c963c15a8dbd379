import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { RetryLater } from '../run/lease.ts';
import { messageOf, Problem } from '../run/problem.ts';
import { clip, type Redact } from '../run/text.ts';

const HEARTBEAT_MS = 2000;

function failureOf(error: unknown, redact: Redact): Error {
  if (error instanceof ApplicationFailure) return error;
  const message = clip(redact(messageOf(error)), 2000);
  if (error instanceof Problem) return ApplicationFailure.nonRetryable(message, error.code);
  if (!(error instanceof RetryLater)) Context.current().log.error('An activity failed and will be retried.', { error });
  return ApplicationFailure.create({
    message,
    type: 'retrying',
    nextRetryDelay: (error as Partial<RetryLater>).delayMs,
  });
}

/**
 * Runs one attempt at an activity. It heartbeats from the start, whatever the work waits for. Its errors reach Temporal
 * redacted, and marked as retryable or not.
 */
export async function attempt<Result>(redact: Redact, work: () => Promise<Result>): Promise<Result> {
  const activity = Context.current();
  const timer = activity.info.isLocal ? undefined : setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
  try {
    return await work();
  } catch (error) {
    throw activity.cancellationDetails?.cancelRequested ? new CancelledFailure('Cancelled') : failureOf(error, redact);
  } finally {
    clearInterval(timer);
  }
}
