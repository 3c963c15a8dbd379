import { lstat, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, conflict, messageOf, Problem } from '../../core/run/problem.ts';
import { type FileChange, type FileVersion, sameVersion } from '../../core/run/results.ts';
import { count, oneLine } from '../../core/run/text.ts';
import { versionOf } from '../../core/workspace/hashes.ts';
import { forEachFile } from '../../core/workspace/pacer.ts';
import { pinnedName } from '../../core/workspace/pinned.ts';
import {
  applyChanges,
  isUnjournalled,
  type OwnershipCheck,
  stagedChange,
} from '../../core/workspace/staged-changes.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { reversed } from './undo-rules.ts';

const MOST_NAMED = 20;
/** The kernel dates files by a clock that moves in ticks, and so runs behind ours. */
const FILE_CLOCK_LAG_MS = 20;

const pathsOf = (items: { path: string }[]): string[] => items.map(({ path }) => path);

export function changedSince(paths: string[]): Problem {
  const named = paths.slice(0, MOST_NAMED).map((path) => oneLine(path));
  if (paths.length > MOST_NAMED) named.push(`and ${paths.length - MOST_NAMED} more`);
  const message = `Nothing was put back: someone else has changed ${count(paths.length, 'file')} (${named.join(', ')}).`;
  return conflict('file_changed', message, { details: { paths }, hint: 'Name them in `except` to put back the rest.' });
}

/** The file at exactly this path. Null for a folder, or for a path through a linked folder. */
export async function versionAt(workspace: Workspace, path: string): Promise<FileVersion | null> {
  try {
    const place = await workspace.locate(path, { follow: false });
    return place.path === path ? await versionOf(place.absolute) : null;
  } catch (error) {
    if (error instanceof Problem) return null;
    throw error;
  }
}

/** In milliseconds since the epoch. */
export interface TimeRange {
  from: number;
  to: number;
}

function foldersAbove(paths: string[]): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) folders.add(folder);
  }
  return [...folders];
}

/** Runs `work` on exactly this path. Returns undefined if the path leads through a link or `work` fails. */
async function tryAt<Result>(
  workspace: Workspace,
  path: string,
  work: (absolute: string) => Promise<Result>,
): Promise<Result | undefined> {
  try {
    const place = await workspace.locate(path, { follow: false });
    return place.path === path ? await pinnedName(place.absolute, work) : undefined;
  } catch {
    return undefined;
  }
}

/** The ancestor folders of these files that were created within one of the time ranges. */
export async function foldersMadeIn(workspace: Workspace, paths: string[], ranges: TimeRange[]): Promise<string[]> {
  const made = await forEachFile(foldersAbove(paths), async (folder) => {
    const stats = await tryAt(workspace, folder, (absolute) => lstat(absolute));
    const bornAt = Math.floor(stats?.birthtimeMs ?? 0);
    return ranges.some(({ from, to }) => from - FILE_CLOCK_LAG_MS <= bornAt && bornAt <= to) ? [folder] : [];
  });
  return made.flat();
}

/** The ancestors of removed files that are at, or inside, a path where a file is to be written. */
function foldersInTheWay(removals: FileChange[], writes: FileChange[]): string[] {
  const files = new Set(pathsOf(writes));
  const isInTheWay = (folder: string): boolean => [folder, ...foldersAbove([folder])].some((path) => files.has(path));
  return foldersAbove(pathsOf(removals)).filter(isInTheWay);
}

/** Innermost first. `rmdir` fails harmlessly on a folder that is not empty. */
async function removeIfEmpty(workspace: Workspace, folders: string[]): Promise<void> {
  for (const folder of folders.toSorted((a, b) => b.length - a.length)) await tryAt(workspace, folder, rmdir);
}

interface Failure {
  path: string;
  error: unknown;
}

/** Tries every change. Removals go first, since a file may be about to take the place of a folder, or the reverse. */
async function tryAll(
  workspace: Workspace,
  changes: FileChange[],
  folders: string[],
  assertOwner?: OwnershipCheck,
): Promise<Failure[]> {
  const failures: Failure[] = [];
  async function attempt(change: FileChange): Promise<void> {
    const { path } = change;
    // After a crash, a file that is already gone may have a folder in its place, and its staged deletion beside it.
    if (!change.after && !(await versionAt(workspace, path))) {
      await tryAt(workspace, path, async () => (await stagedChange(workspace, change)).discard(isUnjournalled));
      return;
    }
    const place = { path, asked: path, absolute: join(workspace.root, path) };
    await workspace.exclusively([place], () => applyChanges(workspace, [change], assertOwner));
  }
  const each = (some: FileChange[]): Promise<unknown> =>
    forEachFile(some, (change) => attempt(change).catch((error) => failures.push({ path: change.path, error })));

  const removals = changes.filter(({ after }) => !after);
  const writes = changes.filter(({ after }) => after);
  await each(removals);
  await removeIfEmpty(workspace, [...folders, ...foldersInTheWay(removals, writes)]);
  await each(writes);
  return failures;
}

const isSomeoneElses = ({ error }: Failure): boolean =>
  error instanceof Problem || ['ENOTDIR', 'EEXIST'].includes(codeOf(error) ?? '');

/**
 * Makes all the changes, or makes none and returns the reason. Repeating it after a crash finishes the job. It throws
 * only if the files are left half restored, and must then be retried.
 */
export async function restoreFiles(
  workspace: Workspace,
  { changes, folders = [] }: { changes: FileChange[]; folders?: string[] },
  assertOwner?: OwnershipCheck,
): Promise<Problem | undefined> {
  const from = Date.now();
  const failures = await tryAll(workspace, changes, folders, assertOwner);
  if (failures.length === 0) return undefined;

  const failed = new Set(pathsOf(failures));
  const made = await forEachFile(changes, async (change) =>
    !failed.has(change.path) && sameVersion(await versionAt(workspace, change.path), change.after) ? [change] : [],
  );
  const ownFolders = await foldersMadeIn(workspace, pathsOf(changes), [{ from, to: Date.now() }]);
  const notTakenBack = await tryAll(workspace, made.flat().map(reversed), ownFolders, assertOwner);
  const stuck = notTakenBack.find((each) => !isSomeoneElses(each));
  if (stuck) throw stuck.error;

  const fault = failures.find((each) => !isSomeoneElses(each));
  if (!fault) return changedSince([...failed].sort());
  const cause = codeOf(fault.error) ?? messageOf(fault.error);
  return conflict('cannot_restore', `Nothing was put back: ${fault.path} could not be written (${cause}).`);
}
