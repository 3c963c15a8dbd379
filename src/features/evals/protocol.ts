// All of an evaluation that crosses Temporal. Workflows bundle this file, so it imports nothing.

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
