import { defineSearchAttributeKey } from '@temporalio/common';
import { proxyActivities, workflowInfo } from '@temporalio/workflow';

export interface ScheduleActivities {
  /** `at` is the time that the schedule named, which may be well before now. */
  launchScheduled(scheduleId: string, at: string): Promise<void>;
}

const SCHEDULED_TIME = defineSearchAttributeKey('TemporalScheduledStartTime', 'DATETIME');

const { launchScheduled } = proxyActivities<ScheduleActivities>({
  startToCloseTimeout: '1h',
  heartbeatTimeout: '10s',
  retry: { maximumInterval: '1m' },
});

/** What a Temporal Schedule starts. It only creates the run, which is then like any other. */
export function launchSchedule(scheduleId: string): Promise<void> {
  const { typedSearchAttributes, startTime } = workflowInfo();
  return launchScheduled(scheduleId, (typedSearchAttributes.get(SCHEDULED_TIME) ?? startTime).toISOString());
}
