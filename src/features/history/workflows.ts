import { proxyActivities, sleep } from '@temporalio/workflow';
import type { BulkAction, HistoryActivities } from './protocol.ts';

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
