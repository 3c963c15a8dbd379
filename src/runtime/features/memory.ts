import { Context } from '@temporalio/activity';
import { ScheduleAlreadyRunning } from '@temporalio/client';
import { attempt } from '../../activities/attempt.ts';
import type { MemoryActivities } from '../../domain/memory.ts';
import { createMemories, type Memories } from '../../memory/index.ts';
import { createReflection, learningReactions } from '../../memory/learning.ts';
import { createFetch } from '../../network/dispatcher.ts';
import type { Services } from '../../operations/services.ts';
import { spendingCheck } from '../../operations/spending-check.ts';
import { keepUpMemory } from '../../operations/upkeep.ts';
import { keepStatistics } from '../../store/reports.ts';
import { memoryTools } from '../../tools/builtin/memory.ts';
import type { Workspaces } from '../../workspace/workspace.ts';
import { repeat } from '../repeat.ts';
import { startOnce } from '../temporal/background.ts';
import type { Temporal } from '../temporal/connect.ts';
import type { Foundations } from '../wiring.ts';

const UPKEEP_WORKFLOW = 'memoryUpkeep';
const SCHEDULE_CHECK_MS = 3_600_000;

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

export function openMemories(foundations: Foundations, workspaces: Workspaces): Memories {
  const { store, settings, env, log, temporal, onClose } = foundations;
  const memories = createMemories({
    store,
    workspaces,
    log,
    settings: settings.memory,
    fetch: createFetch(env),
    embeddingsKey: env.DOGGED_EMBEDDINGS_KEY?.trim(),
    startUpkeep: (scope) =>
      startOnce(
        temporal,
        UPKEEP_WORKFLOW,
        { only: { scope } },
        { workflowId: `${temporal.taskQueue}-memory-upkeep/${scope ?? ''}` },
      ),
  });
  onClose(memories.close);
  return memories;
}

/** Memory and statistics: their tools, and what follows a run's events. */
export function wireMemory({ temporal }: Foundations, services: Services): void {
  const { store, catalog, memories } = services;
  catalog.add(memoryTools(memories));
  store.outbox.reactions.push(
    keepStatistics(store),
    ...learningReactions(services, (input) =>
      startOnce(temporal, 'reflectOnRun', input, {
        workflowId: `${input.runId}-reflection-${input.seq}`,
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
      }),
    ),
  );
}

/** A worker's part. It reads the shared memory ahead of the first run, and sees that the daily Schedule exists. */
export function memoryActivities({ temporal, log, onClose, guest }: Foundations, services: Services): MemoryActivities {
  const { store, memories } = services;
  const preparing = repeat(log, 'Preparing memory', SCHEDULE_CHECK_MS, async (signal) => {
    // A guest's store knows of no use, so its upkeep would archive memories that are in use.
    if (guest) return;
    await ensureSchedule(temporal, signal);
    await (await memories.of({ scope: null })).read();
  });
  onClose(preparing.stop);

  const signal = (): AbortSignal => Context.current().cancellationSignal;
  const { reflect, keepLessons } = createReflection(services, spendingCheck(services), signal);
  return {
    reflect: (input) => attempt(store.redact, () => reflect(input)),
    keepLessons: (input) => attempt(store.redact, () => keepLessons(input)),
    keepUpMemory({ only }) {
      const id = String(Context.current().info.workflowExecution?.runId);
      return attempt(store.redact, () => keepUpMemory(services, { id, only, signal: signal() }));
    },
  };
}
