import { LRUCache } from 'lru-cache';
import { type Core, perServer } from '../../core/core.ts';
import { createFetch } from '../../core/network/dispatcher.ts';
import type { RunSetup } from '../../core/run/run.ts';
import { settingsOf } from '../../core/settings.ts';
import { startOnce } from '../../core/temporal/client.ts';
import { createEmbeddings } from './embeddings.ts';
import { MEMORY_FOLDER } from './file.ts';
import { type Folder, openFolder, type Part } from './folder.ts';
import { createMemoryStore, type MemoryStore } from './memory-store.ts';
import { audienceTracer } from './provenance.ts';
import { type MemoryRecords, memoryRecords } from './queries.ts';
import { MemorySettings } from './schemas.ts';

const MOST_OPEN_FOLDERS = 200;

export const SETTINGS = { memory: MemorySettings.prefault({}) };

export const UPKEEP_WORKFLOW = 'memoryUpkeep';

/** A trial leaves nothing in the store. */
const NO_RECORDS: MemoryRecords = {
  uses: async () => [],
  vectors: async () => [],
  saveUses: async () => {},
  dropUses: async () => {},
  saveVectors: async () => {},
  keepVectors: async () => {},
};

type OpenFolders = LRUCache<string, Folder>;

const openFolders = (): OpenFolders => new LRUCache({ max: MOST_OPEN_FOLDERS, dispose: (folder) => folder.close() });

export type Memories = ReturnType<typeof createMemories>;

function createMemories(core: Core) {
  const { store, workspaces, env, log, temporal } = core;
  const settings = settingsOf(core, SETTINGS).memory;
  const { db, redact } = store;
  const closing = new AbortController();
  const access = { key: env.DOGGED_EMBEDDINGS_KEY?.trim(), fetch: createFetch(env), signal: closing.signal };
  const embeddings = settings.embeddings && createEmbeddings({ ...settings.embeddings, ...access, redact, log });
  // Separate caches, so that an evaluation's throwaway folders do not evict the real ones, which are slow to reload.
  const [lasting, throwaway] = [openFolders(), openFolders()];

  function folderAt(folders: OpenFolders, root: string, part: Part): Folder {
    const folder = folders.get(`${part}:${root}`) ?? openFolder(root, part, log, audienceTracer(store, root));
    folders.set(`${part}:${root}`, folder);
    return folder;
  }

  return {
    settings,
    /** Starts the workflow that the daily Schedule starts, for one scope. */
    startUpkeep(scope: string | null): Promise<void> {
      const workflowId = `${temporal.taskQueue}-memory-upkeep/${scope ?? ''}`;
      return startOnce(temporal, UPKEEP_WORKFLOW, { only: { scope } }, { workflowId });
    },
    /** The memories of a run, or of a scope. */
    async of(setup: Pick<RunSetup, 'scope' | 'trial'>): Promise<MemoryStore> {
      const workspace = await workspaces.of(setup);
      const place = await workspace.locate(MEMORY_FOLDER);
      return createMemoryStore({
        workspace,
        place,
        folder: (part) => folderAt(setup.trial ? throwaway : lasting, place.absolute, part),
        records: setup.trial ? NO_RECORDS : memoryRecords(db, setup.scope),
        embeddings: setup.trial ? undefined : embeddings,
        redact,
      });
    },
    close(): void {
      closing.abort();
      lasting.clear();
      throwaway.clear();
    },
  };
}

export const memoriesOf = perServer(createMemories);
