import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Store } from '../../core/journal/index.ts';
import type { RunSetup } from '../../core/run/run.ts';
import type { Workspaces } from '../../core/workspace/workspace.ts';
import { createEmbeddings } from './embeddings.ts';
import { MEMORY_FOLDER } from './file.ts';
import { type Folder, openFolder, type Part } from './folder.ts';
import { createMemoryStore, type MemoryStore } from './memory-store.ts';
import { audienceTracer } from './provenance.ts';
import { type MemoryRecords, memoryRecords } from './queries.ts';
import type { MemorySettings } from './schemas.ts';

const MOST_OPEN_FOLDERS = 200;

export interface Memories {
  settings: MemorySettings;
  /** The memories of a run, or of a scope. */
  of(setup: Pick<RunSetup, 'scope' | 'trial'>): Promise<MemoryStore>;
  /** Starts the workflow that the daily Schedule starts, for one scope. */
  startUpkeep(scope: string | null): Promise<void>;
  close(): void;
}

interface MemoryOptions extends Pick<Memories, 'settings' | 'startUpkeep'> {
  store: Store;
  workspaces: Workspaces;
  fetch: typeof fetch;
  embeddingsKey: string | undefined;
  log: Logger;
}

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

export function createMemories(options: MemoryOptions): Memories {
  const { store, workspaces, settings, embeddingsKey, fetch, log, startUpkeep } = options;
  const { db, redact } = store;
  const closing = new AbortController();
  const embeddings =
    settings.embeddings &&
    createEmbeddings({ ...settings.embeddings, key: embeddingsKey, fetch, redact, log, signal: closing.signal });
  // Separate caches, so that an evaluation's throwaway folders do not evict the real ones, which are slow to reload.
  const [lasting, throwaway] = [openFolders(), openFolders()];

  function folderAt(folders: OpenFolders, root: string, part: Part): Folder {
    const folder = folders.get(`${part}:${root}`) ?? openFolder(root, part, log, audienceTracer(store, root));
    folders.set(`${part}:${root}`, folder);
    return folder;
  }

  return {
    settings,
    startUpkeep,
    async of(setup) {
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
    close() {
      closing.abort();
      lasting.clear();
      throwaway.clear();
    },
  };
}
