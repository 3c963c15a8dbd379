// The types that cross Temporal. Workflows bundle this file, so it imports types only.
import type { Ending, RunError } from './run.ts';

export const WAKE_SIGNAL = 'wake';
export const DECIDE_SIGNAL = 'decide';

/**
 * The seq of the latest model reply that a workflow knows of, or 0. A reset leaves this behind the journal, which is
 * how an activity tells a reset from a retry.
 */
export type Position = number;

export type WaitReason = 'approval' | 'answer' | 'timer' | 'child' | 'paused' | 'files';

export interface DueCall {
  id: string;
  tool: string;
  label: string;
  /**
   * The activity's name, if the call runs as a local activity. Replay compares names, so the name must come from the
   * recorded step: steps recorded by 0.1.0 have the tool's name here.
   */
  local?: 'runTool';
}

export interface Child {
  id: string;
  agent: string;
  /** The tool and the label of the call that waits for it. */
  tool: string;
  label: string;
}

/** What a run does next. Only the workflow produces `read`, which fetches the real next step from the journal. */
export type Step = { at: Position } & (
  | { kind: 'read' }
  | { kind: 'think'; turn: number }
  | { kind: 'act'; calls: DueCall[] }
  // `readAt` is the worker's time when it found that the run must wait. Its clock may differ from Temporal's.
  | { kind: 'wait'; reason: WaitReason; until?: number; readAt?: number; children?: Child[] }
  | { kind: 'end'; status: Ending; error?: RunError }
);

export type StepOf<Kind extends Step['kind']> = Extract<Step, { kind: Kind }>;

/** Each activity is idempotent, acts for the run that has the workflow's id, and returns the next step. */
export interface RunActivities {
  /** `firstExecution` is the Temporal run id that the history began with. After a reset the current id differs. */
  readJournal(input: { at: Position; firstExecution: string }): Promise<Step>;
  askModel(input: { at: Position }): Promise<Step>;
  /** `seq` tells which answer, among calls run side by side, is the newest. */
  runTool(input: { at: Position; callId: string }): Promise<Step & { seq: number }>;
  recordDecision(signal: unknown): Promise<void>;
  /** Ends the run as failed with `error`, which came from `activityId`, or else as cancelled. */
  endRun(input: { at: Position; error?: RunError; activityId?: string }): Promise<Step>;
}
