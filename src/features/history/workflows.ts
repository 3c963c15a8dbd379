import { proxyActivities, sleep } from '@temporalio/workflow';
import type { Caller } from '../../core/run/actor.ts';
import type { Limits } from '../../core/run/agent.ts';

/** A bulk request, as it crosses Temporal. */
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

const activities = proxyActivities<HistoryActivities>({
  startToCloseTimeout: '1h',
  heartbeatTimeout: '10s',
  retry: { maximumInterval: '1m' },
});

/** Resumes or cancels runs, a second's worth at a time. */
export async function actOnMany(action: BulkAction): Promise<void> {
  const { runIds, perSecond } = action;
  for (let done = 0; done < runIds.length; done += perSecond) {
    await Promise.all([activities.actOnRuns({ ...action, runIds: runIds.slice(done, done + perSecond) }), sleep('1s')]);
  }
}

/** Finishes an undo even if the request that began it was cut off. */
export function restoreFiles(runId: string): Promise<void> {
  return activities.finishRestore(runId);
}
