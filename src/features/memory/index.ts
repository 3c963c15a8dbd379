import { activityInfo, cancellationSignal } from '@temporalio/activity';
import { ScheduleAlreadyRunning } from '@temporalio/client';
import type { Core } from '../../core/core.ts';
import type { Contributions, Feature } from '../../core/feature.ts';
import { startOnce, type Temporal } from '../../core/temporal/client.ts';
import { migration } from './007-memory.ts';
import { memorySection } from './briefing.ts';
import { createReflection, learningReactions } from './learning.ts';
import { memoriesOf, SETTINGS, UPKEEP_WORKFLOW } from './memories.ts';
import { memoryOperations } from './operations.ts';
import { filesOfOthers } from './private-files.ts';
import { recentRuns } from './recent-runs.ts';
import type { MemoryActivities } from './schemas.ts';
import { memoryTools } from './tools.ts';
import { keepUpMemory } from './upkeep-job.ts';

export { keepRemark } from './learning.ts';
export { memoriesOf };

/** A Schedule that is there stays as it is, so an operator can pause it or move it in Temporal UI. */
async function ensureSchedule({ client, taskQueue }: Temporal, signal: AbortSignal): Promise<void> {
  const create = () =>
    client.schedule.create({
      scheduleId: `${taskQueue}-memory-upkeep`,
      spec: { calendars: [{ hour: 3, minute: 17 }] },
      // A laptop that sleeps at that hour has its upkeep when it wakes.
      policies: { overlap: 'SKIP', catchupWindow: '23h' },
      action: { type: 'startWorkflow', workflowType: UPKEEP_WORKFLOW, taskQueue, args: [{}] },
    });
  await client.withAbortSignal(signal, create).catch((error) => {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
  });
}

function setup(core: Core): Contributions {
  const { store, temporal, log } = core;
  const memories = memoriesOf(core);
  // A server with `guestOf` has no record of uses, so its upkeep would archive memories that are in use.
  const isGuest = core.settingsFolder !== core.home;
  // A worker preloads the shared memories. An error is ignored here, because the first run will meet it again.
  const preload = async (): Promise<unknown> => (await memories.of({ scope: null })).read();
  const reading = core.isWorker && !isGuest && preload().catch(() => {});
  core.onClose(() => Promise.resolve(reading).then(memories.close));

  const activities: MemoryActivities = {
    ...createReflection(core),
    keepUpMemory: ({ only }) =>
      keepUpMemory(core, { id: String(activityInfo().workflowExecution?.runId), only, signal: cancellationSignal() }),
  };
  const startReflection = (input: { runId: string; seq: number }): Promise<void> =>
    startOnce(temporal, 'reflectOnRun', input, {
      workflowId: `${input.runId}-reflection-${input.seq}`,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    });
  const schedule = (signal: AbortSignal): Promise<void> => ensureSchedule(temporal, signal);
  return {
    tools: [memoryTools(memories)],
    sections: [recentRuns(store.runs), memorySection({ memories, log })],
    reactions: learningReactions(core, startReflection),
    activities,
    hooks: { filesOfOthers: filesOfOthers(store.runs, memories) },
    jobs: isGuest ? [] : [{ name: 'Scheduling the upkeep of memory', everyMs: 3_600_000, run: schedule }],
  };
}

export const memory = {
  operations: memoryOperations,
  settings: SETTINGS,
  migrations: { '007-memory': migration },
  secrets: ({ env }) => [env.DOGGED_EMBEDDINGS_KEY?.trim()],
  setup,
} satisfies Feature;
