// A change to a file is first staged beside it, and then made with one rename. A process can stall between its last check
// and that rename, for longer than its lock lasts. So each writer first revokes what others have staged for the same
// file, and their renames then fail.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf, conflict, isDiskFull, type Problem } from '../domain/problem.ts';
import type { FileChange } from '../domain/results.ts';
import { sameVersion } from '../domain/undo.ts';
import { flush, TEMPORARY_PREFIX } from './atomic.ts';
import { hashOf, versionOf } from './hashes.ts';
import { ifMissing } from './paths.ts';
import { pinned, pinnedName } from './pinned.ts';
import type { Workspace } from './workspace.ts';

const REVOKED = '.revoked';

export function fileChanged(path: string): Problem {
  return conflict('file_changed', `${path} has been changed by someone else, so it was left as it is.`, {
    hint: 'Read it again, and make your change on top of theirs.',
  });
}

export interface StagedChange {
  /** Names it for a later attempt, which can find it with `stagedChange`. */
  id: string;
  /** Whether the file is as the change would leave it. */
  isMade(): Promise<boolean>;
  /** Writes the new content beside the file. */
  stage(): Promise<void>;
  /** Makes the change, or returns false where it has been revoked. Throws where someone else has changed the file. */
  commit(): Promise<boolean>;
  /** Makes sure that it can never be committed. Returns true where that shows that it has not been. */
  revoke(): Promise<boolean>;
  /** Removes whatever is left of it. */
  discard(): Promise<void>;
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

export async function stagedChange(
  workspace: Workspace,
  { path, before, after }: FileChange,
  id = randomBytes(6).toString('hex'),
): Promise<StagedChange> {
  const { absolute, path: real } = await workspace.locate(path, { follow: false });
  if (real !== path) throw fileChanged(path);
  const staging = join(dirname(absolute), TEMPORARY_PREFIX + hashOf(basename(absolute).toLowerCase()).slice(0, 16));
  const name = TEMPORARY_PREFIX + id;

  // Deleting is how a full disk is cleared, so where there is no room to stage a deletion, it is made directly.
  let isStaged = true;

  async function stage(): Promise<void> {
    const create = (staged: string) => (after ? workspace.snapshots.copyTo(staged, after) : mkdirSync(staged));
    await pinnedName(join(staging, name), create, { make: true }).catch((error) => {
      if (after || !isDiskFull(error)) throw error;
      isStaged = false;
    });
  }

  async function changeIfUntouched(change: (file: string) => boolean): Promise<boolean> {
    const now = await versionOf(absolute);
    if (sameVersion(now, after)) return true;
    if (!sameVersion(now, before)) throw fileChanged(path);
    return pinnedName(absolute, async (file) => change(file) && flush(dirname(file)).then(() => true));
  }

  function commitFrom(folder: string): Promise<boolean> {
    for (const other of readdirSync(folder)) {
      if (other !== name && !other.endsWith(REVOKED))
        renameIfPresent(join(folder, other), join(folder, other + REVOKED));
    }
    const staged = join(folder, name);
    // A file is deleted by moving it into a staged folder, so that a deletion can be revoked too.
    return changeIfUntouched((file) =>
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
    return existsSync(revoked) && (after !== null || readdirSync(revoked).length === 0);
  }

  function discard(folder: string): void {
    for (const left of [name, name + REVOKED]) rmSync(join(folder, left), { recursive: true, force: true });
  }

  return {
    id,
    isMade: async () => sameVersion(await versionOf(absolute), after),
    stage,
    async commit() {
      return isStaged
        ? ((await pinned(staging, commitFrom).catch(ifMissing)) ?? false)
        : changeIfUntouched(deleteDirectly);
    },
    revoke: async () => (await pinned(staging, revoke).catch(ifMissing)) ?? false,
    async discard() {
      await pinned(staging, discard).catch(ifMissing);
      // The system refuses while the folder holds another writer's change.
      await pinnedName(staging, (folder) => rmdirSync(folder)).catch(() => {});
    },
  };
}

/**
 * Takes each file from `before` to `after`, in order. One that is already there is left alone, so doing this again
 * after a crash finishes the job. One that is in any other state is someone else's work, and is refused.
 */
export async function applyChanges(workspace: Workspace, changes: FileChange[]): Promise<void> {
  for (const change of changes) {
    const staged = await stagedChange(workspace, change);
    if (await staged.isMade()) continue;
    try {
      await staged.stage();
      if (!(await staged.commit())) throw fileChanged(change.path);
    } finally {
      await staged.discard();
    }
  }
}
