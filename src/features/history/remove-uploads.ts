import { rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { uploadFolder } from '../../core/operations/uploads.ts';
import { codeOf } from '../../core/run/problem.ts';
import type { RunState } from '../../core/run/state.ts';
import { versionOf } from '../../core/workspace/hashes.ts';
import { ifGone, ifMissing, isWithin, statsOf } from '../../core/workspace/paths.ts';
import { pinnedName } from '../../core/workspace/pinned.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';

const LONGEST_SAVING_MS = 60_000;

/** A file that came with a goal. */
export interface Upload {
  path: string;
  hash: string | undefined;
  /** When its run was stored. */
  savedAt: string;
}

/** The files that came with a run's own goal. A fork only borrows those of its source. */
export function uploadsOf({ setup, createdAt }: RunState): Upload[] {
  return setup.forkOf ? [] : setup.files.map((path) => ({ path, hash: setup.uploaded?.[path], savedAt: createdAt }));
}

async function isAsItCame(absolute: string, { hash, savedAt }: Upload): Promise<boolean> {
  const stats = statsOf(absolute);
  if (!stats?.isFile()) return false;
  if (hash) return (await versionOf(absolute).catch(ifGone))?.hash === hash;
  // A run of 0.1.0 has no hashes. Its files were written in the moments before it was stored.
  const age = Date.parse(savedAt) - Math.floor(stats.mtimeMs);
  return age >= 0 && age < LONGEST_SAVING_MS;
}

function ifNotEmpty(error: unknown): undefined {
  return codeOf(error) === 'ENOTEMPTY' ? undefined : ifMissing(error);
}

/** Removes the unchanged uploads, and the folders that this empties. Anything else there is someone's work. */
export async function removeUploads(workspace: Workspace, runId: string, uploads: Upload[]): Promise<void> {
  if (uploads.length === 0) return;
  const folder = await workspace.locate(uploadFolder(runId), { follow: false });
  for (const upload of uploads) {
    // No link is followed: a path through a link counts as missing.
    const absolute = join(workspace.root, upload.path);
    if (!isWithin(folder.absolute, absolute)) continue;
    await workspace.exclusively([{ ...folder, absolute }], async () => {
      if (await isAsItCame(absolute, upload)) await pinnedName(absolute, rm).catch(ifMissing);
    });
    for (let parent = dirname(absolute); isWithin(folder.absolute, parent); parent = dirname(parent)) {
      await pinnedName(parent, rmdir).catch(ifNotEmpty);
    }
  }
}
