// A change to a file is staged beside the file, and then committed with one rename. A process can stall between its
// last check and that rename for longer than its lock lasts. So each writer first revokes what others have staged for
// the same file, which makes their renames fail.

import { randomBytes } from 'node:crypto';
import { lstatSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf, conflict, isDiskFull, type Problem } from '../run/problem.ts';
import { type FileChange, type FileVersion, sameVersion } from '../run/results.ts';
import { flush, TEMPORARY_PREFIX } from './atomic.ts';
import { hashOf, versionOf } from './hashes.ts';
import { ifMissing } from './paths.ts';
import { pinned, pinnedName } from './pinned.ts';
import type { Workspace } from './workspace.ts';

const REVOKED = '.revoked';
/** The id prefix of a change that no journal names. No retry will look for it, so any writer may discard it. */
const UNJOURNALLED = 'unjournalled-';

/** Throws if another attempt has taken the work over. One that takes over later revokes the staged change. */
export type OwnershipCheck = () => Promise<void>;

export const isUnjournalled = (id: string): boolean => id.startsWith(UNJOURNALLED);

export function fileChanged(path: string): Problem {
  return conflict('file_changed', `${path} has been changed by someone else, so it was left as it is.`, {
    hint: 'Read it again, and make your change on top of theirs.',
  });
}

/** Uses `lstat`, because a staged relative link dangles until it is moved into place. */
function isPresent(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** Returns whether there was anything to rename. */
function renameIfPresent(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
}

export type StagedChange = Awaited<ReturnType<typeof stagedChange>>;

/** By `id`, a later attempt finds the same change again. */
export async function stagedChange(
  workspace: Workspace,
  { path, before, after }: FileChange,
  id = UNJOURNALLED + randomBytes(6).toString('hex'),
) {
  const { absolute, path: real } = await workspace.locate(path, { follow: false });
  if (real !== path) throw fileChanged(path);
  const staging = join(dirname(absolute), TEMPORARY_PREFIX + hashOf(basename(absolute).toLowerCase()).slice(0, 16));
  const name = TEMPORARY_PREFIX + id;

  // Deleting is how a full disk is cleared, so where there is no room to stage a deletion, it is made directly.
  let isStaged = true;

  /** Writes the new content beside the file. */
  async function stage(): Promise<void> {
    const create = (staged: string) => (after ? workspace.snapshots.copyTo(staged, after) : mkdirSync(staged));
    await pinnedName(join(staging, name), create, { make: true }).catch((error) => {
      if (after || !isDiskFull(error)) throw error;
      isStaged = false;
    });
  }

  async function changeIfUntouched(now: FileVersion | null, change: (file: string) => boolean): Promise<boolean> {
    if (sameVersion(now, after)) return true;
    if (!sameVersion(now, before)) throw fileChanged(path);
    return pinnedName(absolute, async (file) => change(file) && flush(dirname(file)).then(() => true));
  }

  async function commitFrom(folder: string): Promise<boolean> {
    const staged = join(folder, name);
    if (!isPresent(staged)) return false;
    for (const other of readdirSync(folder)) {
      if (other !== name && !other.endsWith(REVOKED))
        renameIfPresent(join(folder, other), join(folder, other + REVOKED));
    }
    const now = await versionOf(absolute);
    // This change was revoked. If the file matches it anyway, another writer did that, so it is no success.
    if (!isPresent(staged)) return false;
    // A file is deleted by moving it into a staged folder, so that a deletion can be revoked too.
    return changeIfUntouched(now, (file) =>
      after ? renameIfPresent(staged, file) : renameIfPresent(file, join(staged, name)),
    );
  }

  function deleteDirectly(file: string): true {
    rmSync(file);
    return true;
  }

  function revoke(folder: string): boolean {
    const revoked = join(folder, name + REVOKED);
    renameIfPresent(join(folder, name), revoked);
    return isPresent(revoked) && (after !== null || readdirSync(revoked).length === 0);
  }

  function discard(folder: string, which: (id: string) => boolean): void {
    for (const left of readdirSync(folder)) {
      if (which(basename(left, REVOKED).slice(TEMPORARY_PREFIX.length)))
        rmSync(join(folder, left), { recursive: true, force: true });
    }
  }

  return {
    /** Whether the file is as the change would leave it. */
    isMade: async (): Promise<boolean> => sameVersion(await versionOf(absolute), after),
    stage,
    /** Makes the change, or returns false where it has been revoked. Throws where someone else has changed the file. */
    async commit(): Promise<boolean> {
      return isStaged
        ? ((await pinned(staging, commitFrom).catch(ifMissing)) ?? false)
        : changeIfUntouched(await versionOf(absolute), deleteDirectly);
    },
    /** Prevents the change from ever being committed. Returns true if it provably was not committed before. */
    revoke: async (): Promise<boolean> => (await pinned(staging, revoke).catch(ifMissing)) ?? false,
    /** Removes this change's staged files or, given `which`, those of the same file's changes whose ids match. */
    async discard(which = (other: string): boolean => other === id): Promise<void> {
      await pinned(staging, (folder) => discard(folder, which)).catch(ifMissing);
      // `rmdir` fails harmlessly while the folder holds another writer's change.
      await pinnedName(staging, (folder) => rmdirSync(folder)).catch(() => {});
    },
  };
}

/**
 * Takes each file from `before` to `after`, in order. A file that already matches `after` is skipped, so repeating this
 * after a crash finishes the job. A file in any other state was changed by someone else, and is refused.
 */
export async function applyChanges(
  workspace: Workspace,
  changes: FileChange[],
  assertOwner?: OwnershipCheck,
): Promise<void> {
  for (const change of changes) {
    const staged = await stagedChange(workspace, change);
    await staged.discard(isUnjournalled);
    if (await staged.isMade()) continue;
    try {
      await staged.stage();
      await assertOwner?.();
      if (await staged.commit()) continue;
      await assertOwner?.();
      if (!(await staged.isMade())) throw fileChanged(change.path);
    } finally {
      await staged.discard();
    }
  }
}
