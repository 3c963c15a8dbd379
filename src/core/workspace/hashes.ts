import { createHash, hash } from 'node:crypto';
import { constants } from 'node:fs';
import { readlink } from 'node:fs/promises';
import { Problem } from '../run/problem.ts';
import type { FileVersion } from '../run/results.ts';
import { chunksOf } from './chunks.ts';
import { statsOf } from './paths.ts';
import { pinned, pinnedName } from './pinned.ts';
import type { Workspace } from './workspace.ts';

export const hashOf = (bytes: Buffer | string): string => hash('sha256', bytes);

export function isLink({ mode }: Pick<FileVersion, 'mode'>): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFLNK;
}

export async function hashFile(absolute: string): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of chunksOf(absolute)) digest.update(chunk);
  return digest.digest('hex');
}

export const targetOf = (link: string): Promise<Buffer> => pinnedName(link, (name) => readlink(name, 'buffer'));

/** What is at a path now, without following a link. A folder or a device has no version, and is refused. */
export async function versionOf(absolute: string): Promise<FileVersion | null> {
  const stats = statsOf(absolute);
  if (!stats) return null;
  if (stats.isSymbolicLink()) return { hash: hashOf(await targetOf(absolute)), mode: stats.mode };
  if (stats.isFile()) return { hash: await pinned(absolute, hashFile), mode: stats.mode };
  throw new Problem('not_a_file', 'The path is a folder or a device, not a file.', {
    hint: 'Name a file. search_files lists what a folder holds.',
  });
}

/** The hash of the file that a path leads to, or null where there is none. */
export async function hashAt(workspace: Pick<Workspace, 'locate'>, path: string): Promise<string | null> {
  return (await versionOf((await workspace.locate(path)).absolute))?.hash ?? null;
}
