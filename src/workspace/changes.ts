import { isUtf8 } from 'node:buffer';
import { constants } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { conflict, type Problem } from '../domain/problem.ts';
import type { FileChange, FileVersion } from '../domain/results.ts';
import { count } from '../domain/text.ts';
import { sameVersion } from '../domain/undo.ts';
import { flush } from './atomic.ts';
import { versionOf } from './hashes.ts';
import { pinnedName } from './pinned.ts';
import type { Snapshots } from './snapshots.ts';
import type { Workspace } from './workspace.ts';

export const NEW_FILE_MODE = constants.S_IFREG | 0o644;

const LONGEST_DIFFED = 20_000_000;
const DIFF_PATIENCE_MS = 500;

export function fileChanged(path: string): Problem {
  return conflict('file_changed', `${path} has been changed by someone else, so it was left as it is.`, {
    hint: 'Read it again, and make your change on top of theirs.',
  });
}

/**
 * Takes each file from `before` to `after`, in order. One that is already there is left alone, so doing this again
 * after a crash finishes the job. One that is in any other state is someone else's work, and is refused.
 */
export async function applyChanges(workspace: Workspace, changes: FileChange[]): Promise<void> {
  for (const { path, before, after } of changes) {
    const { absolute, path: real } = await workspace.locate(path, { follow: false });
    if (real !== path) throw fileChanged(path);
    if (sameVersion(await versionOf(absolute), after)) continue;
    const check = async (): Promise<void> => {
      if (!sameVersion(await versionOf(absolute), before)) throw fileChanged(path);
    };
    if (after) await workspace.snapshots.restore(absolute, after, check);
    else {
      await check();
      await pinnedName(absolute, (file) => rm(file).then(() => flush(dirname(file))));
    }
  }
}

/** A unified diff of one change. */
export async function diffOf(snapshots: Snapshots, { path, before, after }: FileChange): Promise<string> {
  const [from, to] = [before ? `a/${path}` : '/dev/null', after ? `b/${path}` : '/dev/null'];
  const header = `--- ${from}\n+++ ${to}\n`;
  const sizeOf = async (version: FileVersion | null) => (version ? snapshots.sizeOf(version.hash) : 0);
  const [oldSize, nextSize] = [await sizeOf(before), await sizeOf(after)];
  const notShown = `${header}Not shown as text: ${count(oldSize, 'byte')} become ${count(nextSize, 'byte')}.\n`;
  if (Math.max(oldSize, nextSize) > LONGEST_DIFFED) return notShown;

  const contentOf = async (version: FileVersion | null) => (version ? snapshots.read(version.hash) : Buffer.alloc(0));
  const [old, next] = await Promise.all([contentOf(before), contentOf(after)]);
  if (![old, next].every((bytes) => isUtf8(bytes) && !bytes.includes(0))) return notShown;
  const options = { timeout: DIFF_PATIENCE_MS, context: 3, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(from, to, old.toString(), next.toString(), undefined, undefined, options);
  // Where a minimal diff would take too long, every line is shown as replaced.
  const marked = (mark: string, bytes: Buffer): string =>
    bytes.length > 0 ? `${bytes.toString().replace(/^/gm, mark)}\n` : '';
  return patch ?? header + marked('-', old) + marked('+', next);
}
