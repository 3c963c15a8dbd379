import { randomBytes } from 'node:crypto';
import { lstat, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { batchesOf } from '../../core/journal/batches.ts';
import { conflict, notFound } from '../../core/run/problem.ts';
import { head, type Redact } from '../../core/run/text.ts';
import { writePinned } from '../../core/workspace/atomic.ts';
import { decodeDocument } from '../../core/workspace/documents.ts';
import { ifMissing, type Place } from '../../core/workspace/paths.ts';
import { pinnedName } from '../../core/workspace/pinned.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Embeddings } from './embeddings.ts';
import { ARCHIVE_FOLDER, type FrontMatter, formatMemory, idOf, isArchived, type Memory, parseMemory } from './file.ts';
import type { Folder, Part } from './folder.ts';
import type { MemoryRecords } from './queries.ts';
import { withoutSecrets } from './secrets.ts';

/** The subfolder of the archive, which says why a memory was archived. */
type ArchiveReason = 'forgotten' | 'invalidated' | 'summarised' | 'unused';

/** Matches the archive folder and the reason at the start of a path. A file moved by hand may have no reason. */
const ARCHIVE_AND_REASON = /^[^/]+\/([^/]+\/)?/;

const MOVES_AT_A_TIME = 200;

export interface MemoryStoreParts {
  workspace: Workspace;
  /** Where its memory/ is. */
  place: Place;
  folder(part: Part): Folder;
  records: MemoryRecords;
  embeddings: Embeddings | undefined;
  redact: Redact;
}

const randomSuffix = (): string => randomBytes(4).toString('hex');

/** Names sort by age. They omit the text, because an edit would leave the name out of date. */
function newPath(created: string, { subject, kind }: FrontMatter): string {
  const words = head(subject ?? '', 40).match(/[\p{L}\p{N}]+/gu);
  const slug = words?.join('-').toLowerCase() ?? kind ?? 'conclusion';
  return `${created.slice(0, 10)}-${slug}-${randomSuffix()}.md`;
}

export type MemoryStore = ReturnType<typeof createMemoryStore>;

export function createMemoryStore({ workspace, place, folder, records, embeddings, redact }: MemoryStoreParts) {
  const exclusively = <Result>(work: () => Promise<Result>): Promise<Result> => workspace.exclusively([place], work);
  const absolute = async (path: string): Promise<string> =>
    (await workspace.locate(join(place.path, path), { follow: false })).absolute;
  const partOf = (memory: Pick<Memory, 'id'>): Part => (isArchived(memory) ? 'archive' : 'active');
  const clean = (text: string): string => withoutSecrets(redact(text)).replaceAll('\0', '\ufffd');

  /** The files as they are now. */
  async function read(part: Part = 'active'): Promise<Folder> {
    const files = folder(part);
    await files.refresh();
    return files;
  }

  /** The file's content, and the memory that it will be read as. */
  function compose(front: FrontMatter, text: string, path?: string): { bytes: Buffer; memory: Memory } {
    const created = front.created ?? new Date().toISOString();
    const [subject, goal] = [front.subject, front.goal].map((label) => label && clean(label));
    const safe = { ...front, created, subject, goal };
    const bytes = Buffer.from(formatMemory(safe, clean(text)));
    const target = path ?? newPath(created, safe);
    return { bytes, memory: parseMemory(target, decodeDocument(bytes, target), new Date()) };
  }

  async function write({ bytes, memory }: ReturnType<typeof compose>): Promise<Memory> {
    await writePinned(await absolute(memory.path), bytes);
    await folder(partOf(memory)).refresh([memory.path]);
    return memory;
  }

  /** Never replaces a file. Returns the new id. */
  async function move({ path }: Memory, wanted: string): Promise<string> {
    const isTaken = await lstat(await absolute(wanted)).catch(ifMissing);
    const target = isTaken ? `${idOf(wanted)}-${randomSuffix()}.md` : wanted;
    const [source, destination] = [await absolute(path), await absolute(target)];
    await pinnedName(source, (from) => pinnedName(destination, (to) => rename(from, to), { make: true }));
    return idOf(target);
  }

  const markUsed = (memories: Pick<Memory, 'id' | 'print'>[]): Promise<void> =>
    records.saveUses(memories.map(({ id, print }) => ({ id, print, usedAt: new Date().toISOString(), strength: 1 })));

  return {
    records,
    embeddings,
    read,
    /** Counts as a use of each, now. */
    markUsed,

    /** A memory that `admits` rejects is reported as not found. */
    async get(id: string, admits: (memory: Memory) => boolean): Promise<Memory> {
      const files = await read(partOf({ id }));
      const known = files.memories.get(id);
      if (known) await files.verify([known]);
      const memory = files.memories.get(id);
      if (!memory || !admits(memory)) throw notFound('memory', id, 'Search for it, to get its id.');
      return memory;
    },

    /** Writes a memory, unless the same one is already there, so it is safe to repeat. */
    add: (front: FrontMatter, text: string): Promise<Memory> =>
      exclusively(async () => {
        const draft = compose(front, text);
        const files = await read();
        const [same] = await files.verify(
          [...files.memories.values()].filter(({ print }) => print === draft.memory.print),
        );
        if (!same) return write(draft);
        await markUsed([same]);
        return same;
      }),

    rewrite: (memory: Memory, changes: FrontMatter, text: string = memory.text): Promise<Memory> =>
      exclusively(async () => {
        const [current] = await folder(partOf(memory)).verify([memory]);
        if (!current) throw conflict('changed', `The memory ${memory.id} has just been changed. Read it again.`);
        return write(compose({ ...current.front, created: current.createdAt, ...changes }, text, current.path));
      }),

    /** Returns the new ids. A memory that has been changed or removed since it was read stays as it is. */
    async archive(memories: Memory[], reason: ArchiveReason): Promise<string[]> {
      const ids: string[] = [];
      for (const batch of batchesOf(memories, MOVES_AT_A_TIME)) {
        await exclusively(async () => {
          const moved = [];
          for (const memory of await folder('active').verify(batch)) {
            moved.push({ id: await move(memory, join(ARCHIVE_FOLDER, reason, memory.path)), print: memory.print });
          }
          await folder('active').refresh(batch.map(({ path }) => path));
          // These records let the upkeep recognise a file that a person has moved back out of the archive.
          await markUsed(moved);
          ids.push(...moved.map(({ id }) => id));
        });
      }
      return ids;
    },

    /** Returns the new id. */
    restore: (memory: Memory): Promise<string> =>
      exclusively(async () => {
        const id = await move(memory, memory.path.replace(ARCHIVE_AND_REASON, ''));
        await markUsed([{ id, print: memory.print }]);
        return id;
      }),

    remove: (memory: Memory): Promise<void> =>
      exclusively(async () => {
        await pinnedName(await absolute(memory.path), rm).catch(ifMissing);
        await records.dropUses([memory.id]);
        await folder(partOf(memory)).refresh([memory.path]);
      }),
  };
}
