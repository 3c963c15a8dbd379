// What crosses Temporal for the work that follows a request. Workflows bundle this file, so it imports types only.
import type { Caller } from './actor.ts';
import type { Limits } from './agent.ts';

export interface BulkAction {
  operation: 'runs.resume' | 'runs.cancel';
  runIds: string[];
  limits?: Partial<Limits>;
  perSecond: number;
  caller: Caller;
  requestedAt: string;
}

export interface BackgroundActivities {
  actOnRuns(action: BulkAction): Promise<void>;
  finishRestore(runId: string): Promise<void>;
  /** `at` is the time that the schedule named, which may be well before now. */
  launchScheduled(scheduleId: string, at: string): Promise<void>;
}
