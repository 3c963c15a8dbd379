import { constants, existsSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { chmod, copyFile, mkdir, open, readFile, rename, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ulid } from 'ulid';
import type { FileVersion } from '../run/results.ts';
import { flush, replaceAtomically, writeAtomically } from './atomic.ts';
import { readSmall } from './chunks.ts';
import { hashFile, hashOf, isLink, targetOf, versionOf } from './hashes.ts';
import { pacer } from './pacer.ts';
import { ifGone, ifMissing } from './paths.ts';
import { pinned, pinnedName } from './pinned.ts';
import { createStaging, type Staging } from './staging.ts';

const SMALL_FILE = 1_000_000;

interface ListedFile {
  absolute: string;
  size: number;
  mode: number;
}

/** Pinning a folder takes longer than reading a small file, so each folder is pinned once for all its files. */
function byFolder(files: ListedFile[]): Map<string, ListedFile[]> {
  const groups = new Map<string, ListedFile[]>(files.map(({ absolute }) => [dirname(absolute), []]));
  for (const file of files) groups.get(dirname(file.absolute))?.push(file);
  return groups;
}

export type Snapshots = ReturnType<typeof createSnapshots>;

/**
 * Contents of files, by hash, kept in the home so that changes can be finished after a crash and taken back. `isHeld`
 * marks contents that are still needed although no journal names them.
 */
export function createSnapshots(folder: string, isHeld = (_hash: string): boolean => false) {
  const fileOf = (contentHash: string): string => join(folder, contentHash.slice(0, 2), contentHash.slice(2));
  const discardMark = join(folder, 'discarded');
  const touchedAt = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.mtimeMs;

  /** Whether the content is already stored. If so, its time is renewed to protect it from `discard`. */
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

  /** Keeps a file as it is now. Returns null where there is none. */
  async function keepFile(absolute: string): Promise<FileVersion | null> {
    const version = await versionOf(absolute);
    if (!version || renew(version.hash)) return version;
    if (isLink(version)) return { ...version, hash: await keepBytes(await targetOf(absolute)) };
    // The copy is hashed, not the original, which someone may be writing to.
    const copy = join(folder, ulid());
    await mkdir(folder, { recursive: true });
    await pinned(absolute, (file) => copyFile(file, copy, constants.COPYFILE_FICLONE));
    await chmod(copy, 0o600);
    await flush(copy);
    const contentHash = await hashFile(copy);
    await replaceAtomically(fileOf(contentHash), (temporary) => rename(copy, temporary));
    return { ...version, hash: contentHash };
  }

  async function keepThrough(staging: Staging, parent: string, file: ListedFile): Promise<string | undefined> {
    if (isLink(file) || file.size > SMALL_FILE) return (await keepFile(file.absolute))?.hash;
    const bytes = readSmall(join(parent, basename(file.absolute)), { follow: false });
    const contentHash = hashOf(bytes);
    if (!renew(contentHash)) staging.add(fileOf(contentHash), bytes);
    return contentHash;
  }

  /** Keeps any number of files with one flush. Returns their hashes, with none for a file that has gone. */
  async function keepMany(files: ListedFile[]): Promise<(string | undefined)[]> {
    const staging = createStaging(join(folder, ulid()));
    try {
      const hashes = new Map<ListedFile, string | undefined>();
      const pace = pacer();
      for (const [path, siblings] of byFolder(files)) {
        await pinned(path, async (parent) => {
          for (const file of siblings) {
            hashes.set(file, await keepThrough(staging, parent, file).catch(ifGone));
            if (pace.due()) await pace.rest();
          }
        }).catch(ifMissing);
      }
      await staging.publish();
      return files.map((file) => hashes.get(file));
    } finally {
      await staging.remove();
    }
  }

  /** Makes a new file of the given version, and flushes it. */
  async function copyTo(path: string, version: FileVersion): Promise<void> {
    if (isLink(version)) return symlink(await readFile(fileOf(version.hash)), path);
    await copyFile(fileOf(version.hash), path, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
    const handle = await open(path, constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      await handle.chmod(version.mode & 0o777);
      await handle.sync();
    } finally {
      await handle.close();
    }
  }

  return {
    folder,
    keepBytes,
    keepFile,
    keepMany,
    has: (contentHash: string): boolean => existsSync(fileOf(contentHash)),
    sizeOf: async (contentHash: string): Promise<number> => statSync(fileOf(contentHash)).size,
    /** Deletes a content unless it is held or was kept again after `untouchedSince`. Returns whether it is gone. */
    discard(contentHash: string, untouchedSince: number): boolean {
      const keptAt = touchedAt(fileOf(contentHash));
      if (keptAt === undefined) return true;
      if (keptAt >= untouchedSince || isHeld(contentHash)) return false;
      writeFileSync(discardMark, contentHash);
      rmSync(fileOf(contentHash), { force: true });
      return true;
    },
    /** When a content was last deleted. A caller that cached hashes before then must check them again. */
    discardedAt: (): number => touchedAt(discardMark) ?? 0,
    read: (contentHash: string): Promise<Buffer> => readFile(fileOf(contentHash)),
    copyTo,
    /** Makes `absolute` the given version, atomically. */
    restore(absolute: string, version: FileVersion): Promise<void> {
      const create = (temporary: string): Promise<void> => copyTo(temporary, version);
      return pinnedName(absolute, (target) => replaceAtomically(target, create), { make: true });
    },
  };
}
