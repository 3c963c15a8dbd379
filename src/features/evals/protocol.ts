// All of an evaluation that crosses Temporal. Workflows bundle this file, so it imports nothing.

export interface EvaluationStart {
  trials: number;
  concurrency: number;
  /** The first trial that is this execution's to run. */
  from?: number;
}

/** Each activity acts for the evaluation whose id is the workflow's, and does its work once. */
export interface EvaluationActivities {
  /** Returns whether there is any point in starting more trials. */
  runTrial(position: number): Promise<boolean>;
  concludeEvaluation(): Promise<void>;
}
