import { ActivityFailure, CancellationScope, isCancellation, proxyActivities } from '@temporalio/workflow';
import type { EvaluationActivities, EvaluationStart } from '../domain/eval-protocol.ts';

const activities = (summary: string, maximumAttempts?: number): EvaluationActivities =>
  proxyActivities<EvaluationActivities>({
    summary,
    retry: { initialInterval: '200ms', maximumInterval: '10s', maximumAttempts },
    startToCloseTimeout: '25h',
    heartbeatTimeout: '5s',
  });

const MOST_ATTEMPTS = 30;

/**
 * Runs an evaluation's trials, a few at a time, and then applies the gate. Each trial is an ordinary run with a
 * workflow of its own. Results are in the store, so a new execution skips the trials that have one.
 */
export async function evaluation({ trials, concurrency }: EvaluationStart): Promise<void> {
  let next = 0;

  async function lane(): Promise<void> {
    for (let more = true; more && next < trials; ) {
      const position = next++;
      try {
        more = await activities(`Trial ${position + 1} of ${trials}`, MOST_ATTEMPTS).runTrial(position);
      } catch (error) {
        if (!(error instanceof ActivityFailure || isCancellation(error))) throw error;
        // The trial has no result, so the gate will fail.
        more = false;
      }
    }
  }

  await Promise.all(Array.from({ length: concurrency }, lane));
  await CancellationScope.nonCancellable(() => activities('Apply the gate').concludeEvaluation());
}
