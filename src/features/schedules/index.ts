import { cancellationSignal } from '@temporalio/activity';
import type { Feature } from '../../core/feature.ts';
import { migration } from './003-schedules.ts';
import { launchScheduled, syncSchedules } from './launch.ts';
import { scheduleOperations } from './operations.ts';
import { schedulesIn } from './queries.ts';
import type { ScheduleActivities } from './workflows.ts';

export const schedules = {
  operations: scheduleOperations,
  migrations: { '003-schedules': migration },
  setup: (core) => ({
    activities: {
      launchScheduled: (id, at) => launchScheduled(core, id, at, cancellationSignal()),
    } satisfies ScheduleActivities,
    jobs: [{ name: 'Giving schedules to Temporal', everyMs: 600_000, run: () => syncSchedules(core) }],
    hooks: { actsFor: async (user) => (await schedulesIn(core).list()).some((schedule) => schedule.user === user) },
  }),
} satisfies Feature;
