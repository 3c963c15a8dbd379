import { type Core, perServer } from '../../core/core.ts';
import { createFetch } from '../../core/network/dispatcher.ts';
import { settingsOf } from '../../core/settings.ts';
import { startOnce } from '../../core/temporal/client.ts';
import { createMemories } from './memories.ts';
import { MemorySettings } from './schemas.ts';

export const SETTINGS = { memory: MemorySettings.prefault({}) };

export const UPKEEP_WORKFLOW = 'memoryUpkeep';

export const memoriesOf = perServer((core: Core) => {
  const { store, workspaces, env, log, temporal } = core;
  return createMemories({
    store,
    workspaces,
    log,
    settings: settingsOf(core, SETTINGS).memory,
    fetch: createFetch(env),
    embeddingsKey: env.DOGGED_EMBEDDINGS_KEY?.trim(),
    startUpkeep(scope) {
      const workflowId = `${temporal.taskQueue}-memory-upkeep/${scope ?? ''}`;
      return startOnce(temporal, UPKEEP_WORKFLOW, { only: { scope } }, { workflowId });
    },
  });
});
