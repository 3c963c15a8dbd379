import { createHash, hash } from 'node:crypto';
import { constants, createReadStream, existsSync } from 'node:fs';
import { chmod, copyFile, lstat, mkdir, readFile, readlink, rename, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { ulid } from 'ulid';
import { Problem } from '../domain/problem.ts';
import type { FileVersion } from '../domain/results.ts';
import { flush, replaceAtomically, writeAtomically } from './atomic.ts';
import { ifMissing } from './paths.ts';

/** Contents of files, by hash, kept in the home so that changes can be finished after a crash and taken back. */
export interface Snapshots {
  folder: string;
  keepBytes(bytes: Buffer): Promise<string>;
  /** Keeps a file as it is now. Returns null where there is none. */
  keepFile(absolute: string): Promise<FileVersion | null>;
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
  for await (const chunk of createReadStream(absolute)) digest.update(chunk);
  return digest.digest('hex');
}

/** What is at a path now, without following a link. A folder or a device has no version, and is refused. */
export async function versionOf(absolute: string): Promise<FileVersion | null> {
  const stats = await lstat(absolute).catch(ifMissing);
  if (!stats) return null;
  if (stats.isSymbolicLink()) return { hash: hashOf(await readlink(absolute)), mode: stats.mode };
  if (stats.isFile()) return { hash: await hashFile(absolute), mode: stats.mode };
  throw new Problem('not_a_file', 'The path is a folder or a device, not a file.', {
    hint: 'Name a file. search_files lists what a folder holds.',
  });
}

export function createSnapshots(folder: string): Snapshots {
  const fileOf = (contentHash: string): string => join(folder, contentHash.slice(0, 2), contentHash.slice(2));

  async function keepBytes(bytes: Buffer): Promise<string> {
    const contentHash = hashOf(bytes);
    if (!existsSync(fileOf(contentHash))) await writeAtomically(fileOf(contentHash), bytes, 0o600);
    return contentHash;
  }

  return {
    folder,
    keepBytes,
    async keepFile(absolute) {
      const version = await versionOf(absolute);
      if (!version || existsSync(fileOf(version.hash))) return version;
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
    },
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
