import { createHash, hash } from 'node:crypto';
import { constants, existsSync, mkdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { chmod, copyFile, mkdir, readFile, readlink, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { ulid } from 'ulid';
import { Problem } from '../domain/problem.ts';
import type { FileVersion } from '../domain/results.ts';
import { flush, replaceAtomically, writeAtomically } from './atomic.ts';
import { chunksOf, readSmall } from './chunks.ts';
import { pacer } from './pacer.ts';
import { ifMissing, statsOf } from './paths.ts';

/** Up to this many files are flushed one by one. For more, flushing the whole file system once is quicker. */
const FEW_FILES = 64;
const SMALL_FILE = 1_000_000;

/** Contents of files, by hash, kept in the home so that changes can be finished after a crash and taken back. */
export interface Snapshots {
  folder: string;
  keepBytes(bytes: Buffer): Promise<string>;
  /** Keeps a file as it is now. Returns null where there is none. */
  keepFile(absolute: string): Promise<FileVersion | null>;
  /** Keeps any number of files with one flush. Returns their hashes, with none for a file that has gone. */
  keepMany(files: { absolute: string; size: number; mode: number }[]): Promise<(string | undefined)[]>;
  has(contentHash: string): boolean;
  sizeOf(contentHash: string): Promise<number>;
  /** Deletes a content, unless it has been kept again since the given time or is held. Returns whether it has gone. */
  discard(contentHash: string, untouchedSince: number): boolean;
  /** When a content was last deleted. Whoever has remembered hashes since before then must check them. */
  discardedAt(): number;
  read(contentHash: string): Promise<Buffer>;
  /** Makes `absolute` the given version, atomically. `check` runs last before the swap and may refuse it. */
  restore(absolute: string, version: FileVersion, check?: () => Promise<void>): Promise<void>;
}

export const hashOf = (bytes: Buffer | string): string => hash('sha256', bytes);

export function isLink({ mode }: Pick<FileVersion, 'mode'>): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFLNK;
}

async function hashFile(absolute: string): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of chunksOf(absolute)) digest.update(chunk);
  return digest.digest('hex');
}

/** What is at a path now, without following a link. A folder or a device has no version, and is refused. */
export async function versionOf(absolute: string): Promise<FileVersion | null> {
  const stats = statsOf(absolute);
  if (!stats) return null;
  if (stats.isSymbolicLink()) return { hash: hashOf(await readlink(absolute, 'buffer')), mode: stats.mode };
  if (stats.isFile()) return { hash: await hashFile(absolute), mode: stats.mode };
  throw new Problem('not_a_file', 'The path is a folder or a device, not a file.', {
    hint: 'Name a file. search_files lists what a folder holds.',
  });
}

/** `isHeld` tells of contents that are relied on without being named in any journal. */
export function createSnapshots(folder: string, isHeld = (_hash: string): boolean => false): Snapshots {
  const fileOf = (contentHash: string): string => join(folder, contentHash.slice(0, 2), contentHash.slice(2));
  const discardMark = join(folder, 'discarded');
  const touchedAt = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.mtimeMs;

  /** Whether the content is there already. If so, it now counts as just kept. */
  function renew(contentHash: string): boolean {
    if (!existsSync(fileOf(contentHash))) return false;
    utimesSync(fileOf(contentHash), new Date(), new Date());
    return true;
  }

  async function keepBytes(bytes: Buffer): Promise<string> {
    const contentHash = hashOf(bytes);
    if (!renew(contentHash)) await writeAtomically(fileOf(contentHash), bytes, 0o600);
    return contentHash;
  }

  async function keepFile(absolute: string): Promise<FileVersion | null> {
    const version = await versionOf(absolute);
    if (!version || renew(version.hash)) return version;
    if (isLink(version)) return { ...version, hash: await keepBytes(await readlink(absolute, 'buffer')) };
    // The copy is hashed, not the original, which someone may be writing to.
    const copy = join(folder, ulid());
    await mkdir(folder, { recursive: true });
    await copyFile(absolute, copy, constants.COPYFILE_FICLONE);
    await chmod(copy, 0o600);
    await flush(copy);
    const contentHash = await hashFile(copy);
    await replaceAtomically(fileOf(contentHash), (temporary) => rename(copy, temporary));
    return { ...version, hash: contentHash };
  }

  /** Contents get their names only once they are on the disk, so a power cut cannot leave a torn one under a hash. */
  async function publish(staging: string, hashes: string[]): Promise<void> {
    const flushAll = (paths: string[]): Promise<unknown> =>
      hashes.length > FEW_FILES ? execa('sync', ['-f', folder]) : Promise.all(paths.map(flush));
    await flushAll(hashes.map((contentHash) => join(staging, contentHash)));
    const shelves = [...new Set(hashes.map((contentHash) => dirname(fileOf(contentHash))))];
    for (const shelf of shelves) mkdirSync(shelf, { recursive: true });
    const pace = pacer();
    for (const contentHash of hashes) {
      renameSync(join(staging, contentHash), fileOf(contentHash));
      if (pace.due()) await pace.rest();
    }
    await flushAll(shelves);
  }

  const keepMany: Snapshots['keepMany'] = async (files) => {
    const staging = join(folder, ulid());
    const staged = new Set<string>();
    const keep = async (file: (typeof files)[number]): Promise<string | undefined> => {
      if (isLink(file) || file.size > SMALL_FILE) return (await keepFile(file.absolute))?.hash;
      const bytes = readSmall(file.absolute, { follow: false });
      const contentHash = hashOf(bytes);
      if (staged.has(contentHash) || renew(contentHash)) return contentHash;
      if (staged.size === 0) mkdirSync(staging, { recursive: true });
      writeFileSync(join(staging, contentHash), bytes, { mode: 0o600 });
      staged.add(contentHash);
      return contentHash;
    };
    try {
      const hashes: (string | undefined)[] = [];
      const pace = pacer();
      for (const file of files) {
        hashes.push(await keep(file).catch(ifMissing));
        if (pace.due()) await pace.rest();
      }
      await publish(staging, [...staged]);
      return hashes;
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
  };

  return {
    folder,
    keepBytes,
    keepFile,
    keepMany,
    has: (contentHash) => existsSync(fileOf(contentHash)),
    sizeOf: async (contentHash) => statSync(fileOf(contentHash)).size,
    discard(contentHash, untouchedSince) {
      const keptAt = touchedAt(fileOf(contentHash));
      if (keptAt === undefined) return true;
      if (keptAt >= untouchedSince || isHeld(contentHash)) return false;
      writeFileSync(discardMark, contentHash);
      rmSync(fileOf(contentHash), { force: true });
      return true;
    },
    discardedAt: () => touchedAt(discardMark) ?? 0,
    read: (contentHash) => readFile(fileOf(contentHash)),
    restore: (absolute, version, check) =>
      replaceAtomically(absolute, async (temporary) => {
        if (isLink(version)) await symlink(await readFile(fileOf(version.hash)), temporary);
        else {
          await copyFile(fileOf(version.hash), temporary, constants.COPYFILE_FICLONE);
          await flush(temporary);
          await chmod(temporary, version.mode & 0o777);
        }
        await check?.();
      }),
  };
}
