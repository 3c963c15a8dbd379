import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import type { Logger } from 'pino';
import { batchesOf } from '../../core/journal/batches.ts';
import { codeOf, invalidFile, messageOf, Problem } from '../../core/run/problem.ts';
import { createTextIndex } from '../../core/search/text-index.ts';
import { readPinnedDocument } from '../../core/workspace/documents.ts';
import { stampOf, trackChanges } from './changes.ts';
import { ARCHIVE_FOLDER, idOf, MEMORY_FOLDER, type Memory, parseMemory, searchedText } from './file.ts';

/** How many files each refresh checks in rotation, to catch in-place edits that the watcher missed. */
const SPOT_CHECKS = 200;
const FILES_AT_A_TIME = 100;

/** The memories in use, or those in the archive. */
export type Part = 'active' | 'archive';

interface Broken {
  path: string;
  error: string;
}

function brokenBy(path: string, error: unknown): Broken {
  const name = join(MEMORY_FOLDER, path);
  const unreadable = `it cannot be read (${codeOf(error) ?? messageOf(error)}).`;
  return { path: name, error: (error instanceof Problem ? error : invalidFile(name, unreadable)).message };
}

/** What is in the files, as of the last refresh. */
export type Folder = ReturnType<typeof openFolder>;

/** Follows one part of the memories in `root`. `complete` adds to each what its file does not say. */
export function openFolder(root: string, part: Part, log: Logger, complete: (memory: Memory) => Promise<Memory>) {
  const changes = part === 'active' ? trackChanges(root, '', ARCHIVE_FOLDER) : trackChanges(root, ARCHIVE_FOLDER);
  const index = createTextIndex<Memory>(searchedText);
  const memories = new Map<string, Memory>();
  const stamps = new Map<string, string>();
  const brokenFiles = new Map<string, Broken>();
  let brokenFolders: Broken[] = [];
  let unchecked: string[] = [];
  const turns = new Mutex();

  function replace(path: string, memory: Memory | undefined): void {
    const old = memories.get(idOf(path));
    if (old) index.remove(old);
    memories.delete(idOf(path));
    brokenFiles.delete(path);
    if (!memory) return;
    memories.set(memory.id, memory);
    index.add(memory);
  }

  async function check(path: string, isWritten: boolean): Promise<void> {
    const name = join(MEMORY_FOLDER, path);
    try {
      // Synchronous, because a trip through the thread pool costs several times as much as the `lstat`.
      const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
      if (!stats || stats.isDirectory()) {
        stamps.delete(path);
        return replace(path, undefined);
      }
      if (!isWritten && stamps.get(path) === stampOf(stats)) return;
      stamps.set(path, stampOf(stats));
      if (stats.isSymbolicLink()) throw invalidFile(name, 'it is a link, which could lead out of its scope.');
      const source = await readPinnedDocument(join(root, path), name);
      replace(path, source === undefined ? undefined : await complete(parseMemory(path, source, stats.mtime)));
    } catch (error) {
      // An I/O error may pass without the file changing, so the stamp is cleared to force another read.
      if (codeOf(error) !== 'invalid_file') stamps.set(path, '');
      const broken = brokenBy(path, error);
      if (broken.error !== brokenFiles.get(path)?.error) log.warn({ root }, `A memory is left out. ${broken.error}`);
      replace(path, undefined);
      brokenFiles.set(path, broken);
    }
  }

  async function checkAll(paths: Iterable<string>, written = new Set<string>()): Promise<void> {
    for (const batch of batchesOf([...new Set([...paths, ...written])], FILES_AT_A_TIME)) {
      await Promise.all(batch.map((path) => check(path, written.has(path))));
      await breathe();
    }
  }

  return {
    memories,
    index,
    broken: (): Broken[] => [...brokenFolders, ...brokenFiles.values()],
    /** Catches up with the files. `written` names those that are known to have changed. */
    refresh: (known: string[] = []): Promise<void> =>
      turns.runExclusive(async () => {
        const { written, doubtful, unreadable } = await changes.take();
        brokenFolders = [...unreadable].map(([path, error]) => brokenBy(path, error));
        if (unchecked.length === 0) unchecked = [...stamps.keys()];
        await checkAll([...doubtful, ...unchecked.splice(-SPOT_CHECKS)], new Set([...written, ...known]));
      }),
    /** Those of the memories whose files are still as they were read. */
    async verify(some: Memory[]): Promise<Memory[]> {
      await turns.runExclusive(() => checkAll(some.map(({ path }) => path)));
      return some.flatMap(({ id, print }) => {
        const current = memories.get(id);
        return current?.print === print ? [current] : [];
      });
    },
    /** Stops watching. Callers that still hold the folder can go on reading it. */
    close: (): void => void turns.runExclusive(changes.close),
  };
}
