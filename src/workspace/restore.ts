import { lstat, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { codeOf, conflict, messageOf, Problem } from '../domain/problem.ts';
import type { FileChange, FileVersion } from '../domain/results.ts';
import { count, oneLine } from '../domain/text.ts';
import { reversed, sameVersion } from '../domain/undo.ts';
import { applyChanges } from './changes.ts';
import { versionOf } from './snapshots.ts';
import type { Workspace } from './workspace.ts';

/** Each file waits for the disk twice, so several go at once. */
const SIDE_BY_SIDE = 8;
const MOST_NAMED = 20;

export function forEachFile<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const limit = pLimit(SIDE_BY_SIDE);
  return Promise.all(items.map((item) => limit(work, item)));
}

export function changedSince(paths: string[]): Problem {
  const named = paths.slice(0, MOST_NAMED).map((path) => oneLine(path));
  if (paths.length > MOST_NAMED) named.push(`and ${paths.length - MOST_NAMED} more`);
  const message = `Nothing was put back: someone else has changed ${count(paths.length, 'file')} (${named.join(', ')}).`;
  return conflict('file_changed', message, { details: { paths }, hint: 'Name them in `except` to put back the rest.' });
}

/** The file that is at exactly this path. A folder is none, nor is what lies behind a linked folder. */
export async function versionAt(workspace: Workspace, path: string): Promise<FileVersion | null> {
  try {
    const place = await workspace.locate(path, { follow: false });
    return place.path === path ? await versionOf(place.absolute) : null;
  } catch (error) {
    if (error instanceof Problem) return null;
    throw error;
  }
}

/** Removes the folders above these files that are empty and were made since the given time. */
async function tidy(workspace: Workspace, paths: string[], since: string): Promise<void> {
  const folders = new Set<string>();
  for (const path of paths)
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) folders.add(folder);
  for (const folder of [...folders].sort((a, b) => b.length - a.length)) {
    // One that holds anything, or is gone, is refused by the system and rightly left alone.
    await (async () => {
      const { path, absolute } = await workspace.locate(folder, { follow: false });
      if (path === folder && (await lstat(absolute)).birthtimeMs >= Date.parse(since)) await rmdir(absolute);
    })().catch(() => {});
  }
}

interface Failure {
  path: string;
  error: unknown;
}

/** Tries every change. Removals go first, since a file may be about to take the place of a folder, or the reverse. */
async function tryAll(workspace: Workspace, changes: FileChange[], tidySince: string): Promise<Failure[]> {
  const failures: Failure[] = [];
  async function attempt(change: FileChange): Promise<void> {
    const { path } = change;
    // After a crash, a file that is already gone may have a folder in its place.
    if (!change.after && !(await versionAt(workspace, path))) return;
    const place = { path, asked: path, absolute: join(workspace.root, path) };
    await workspace.exclusively([place], () => applyChanges(workspace, [change]));
  }
  const each = (some: FileChange[]): Promise<unknown> =>
    forEachFile(some, (change) => attempt(change).catch((error) => failures.push({ path: change.path, error })));

  const removals = changes.filter(({ after }) => !after);
  await each(removals);
  await tidy(
    workspace,
    removals.map(({ path }) => path),
    tidySince,
  );
  await each(changes.filter(({ after }) => after));
  return failures;
}

const isSomeoneElses = ({ error }: Failure): boolean =>
  error instanceof Problem || ['ENOTDIR', 'EEXIST'].includes(codeOf(error) ?? '');

/**
 * Makes all the changes or none, and returns why where it is none. Doing it again after a crash finishes the job.
 * It throws only where the files are left half way, and must then be tried again.
 */
export async function restoreFiles(
  workspace: Workspace,
  { changes, tidySince }: { changes: FileChange[]; tidySince: string },
): Promise<Problem | undefined> {
  const failures = await tryAll(workspace, changes, tidySince);
  if (failures.length === 0) return undefined;

  const failed = new Set(failures.map(({ path }) => path));
  const made = await forEachFile(changes, async (change) =>
    !failed.has(change.path) && sameVersion(await versionAt(workspace, change.path), change.after) ? [change] : [],
  );
  const stuck = (await tryAll(workspace, made.flat().map(reversed), tidySince)).find((each) => !isSomeoneElses(each));
  if (stuck) throw stuck.error;

  const fault = failures.find((each) => !isSomeoneElses(each));
  if (!fault) return changedSince([...failed].sort());
  const cause = codeOf(fault.error) ?? messageOf(fault.error);
  return conflict('cannot_restore', `Nothing was put back: ${fault.path} could not be written (${cause}).`);
}
