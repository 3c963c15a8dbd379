// What crosses Temporal for the work that follows a request. Workflows bundle this file, so it imports types only.
import type { Caller } from '../../core/run/actor.ts';
import type { Limits } from '../../core/run/agent.ts';

export interface BulkAction {
  operation: 'runs.resume' | 'runs.cancel';
  runIds: string[];
  limits?: Partial<Limits>;
  perSecond: number;
  caller: Caller;
  requestedAt: string;
}

export interface HistoryActivities {
  actOnRuns(action: BulkAction): Promise<void>;
  finishRestore(runId: string): Promise<void>;
}
