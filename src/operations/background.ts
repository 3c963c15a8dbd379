import type { BulkAction } from '../domain/background.ts';
import type { Timing } from '../domain/schedule.ts';

/** Work on Temporal that outlasts a request. Each call throws a 503 `Problem` where Temporal does not answer. */
export interface Background {
  actOnMany(action: BulkAction): Promise<void>;
  /** Has a workflow finish the `files.restoring` with the given seq. */
  restoreFiles(runId: string, seq: number): Promise<void>;
  /** Removes the history of every execution of a run. */
  eraseWorkflows(runId: string): Promise<void>;
}

/** Temporal's schedules, which keep time for those in the store. */
export interface Timetable {
  /** Creates or replaces one. Throws a `Problem` for a cron expression that Temporal refuses. */
  put(timing: Timing): Promise<void>;
  remove(id: string): Promise<void>;
  nextTimes(timing: Timing): Promise<string[]>;
  /** Where the clock shows `at` twice and the schedule should run only once for it: the other of the two times. */
  twinOf(timing: Timing, at: string): Promise<string | undefined>;
  /** Whether `at` is long past and a later time of the schedule has come too. */
  hasComeAgain(id: string, at: string): Promise<boolean>;
}
