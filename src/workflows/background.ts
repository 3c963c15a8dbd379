import { defineSearchAttributeKey } from '@temporalio/common';
import { proxyActivities, sleep, workflowInfo } from '@temporalio/workflow';
import type { BackgroundActivities, BulkAction } from '../domain/background.ts';

const SCHEDULED_TIME = defineSearchAttributeKey('TemporalScheduledStartTime', 'DATETIME');

const activities = proxyActivities<BackgroundActivities>({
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

/** Sees an undo through, where the request that began it may have been cut off. */
export function restoreFiles(runId: string): Promise<void> {
  return activities.finishRestore(runId);
}

/** What a Temporal Schedule starts. It only creates the run, which is then like any other. */
export function launchSchedule(scheduleId: string): Promise<void> {
  const { typedSearchAttributes, startTime } = workflowInfo();
  return activities.launchScheduled(scheduleId, (typedSearchAttributes.get(SCHEDULED_TIME) ?? startTime).toISOString());
}
