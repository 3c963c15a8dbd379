import {
  ActivityFailure,
  CancellationScope,
  continueAsNew,
  isCancellation,
  proxyActivities,
} from '@temporalio/workflow';

/** All of an evaluation that crosses Temporal. */
export interface EvaluationStart {
  trials: number;
  concurrency: number;
  /** The position of the first trial to run, after a continue-as-new. */
  from?: number;
}

/** Each activity is idempotent, and acts for the evaluation that has the workflow's id. */
export interface EvaluationActivities {
  /** Returns whether there is any point in starting more trials. */
  runTrial(position: number): Promise<boolean>;
  concludeEvaluation(): Promise<void>;
}

const activities = (summary: string, maximumAttempts?: number): EvaluationActivities =>
  proxyActivities<EvaluationActivities>({
    summary,
    retry: { initialInterval: '200ms', maximumInterval: '10s', maximumAttempts },
    startToCloseTimeout: '25h',
    heartbeatTimeout: '5s',
  });

const MOST_ATTEMPTS = 30;

/** About 1,200 events. A short history keeps replay, after a restart or a move to another worker, quick. */
const TRIALS_PER_EXECUTION = 200;

/**
 * Runs an evaluation's trials, a few at a time, and then applies the gate. Each trial is an ordinary run with a
 * workflow of its own. Results are in the store, so a new execution skips the trials that have one.
 */
export async function evaluation({ trials, concurrency, from = 0 }: EvaluationStart): Promise<void> {
  const end = Math.min(from + TRIALS_PER_EXECUTION, trials);
  let next = from;

  /** Returns whether there is any point in starting more trials. */
  async function lane(): Promise<boolean> {
    while (next < end) {
      const position = next++;
      try {
        if (!(await activities(`Trial ${position + 1} of ${trials}`, MOST_ATTEMPTS).runTrial(position))) return false;
      } catch (error) {
        if (!(error instanceof ActivityFailure || isCancellation(error))) throw error;
        // The trial has no result, so the gate will fail.
        return false;
      }
    }
    return true;
  }

  const lanes = await Promise.all(Array.from({ length: concurrency }, lane));
  if (end < trials && lanes.every(Boolean)) await continueAsNew<typeof evaluation>({ trials, concurrency, from: end });
  await CancellationScope.nonCancellable(() => activities('Apply the gate').concludeEvaluation());
}
