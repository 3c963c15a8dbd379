import { join } from 'node:path';
import { type FileChange, type FileVersion, sameVersion } from '../../core/run/results.ts';
import type { Snapshots } from '../../core/workspace/snapshots.ts';
import type { FileStats, Survey } from './survey.ts';

/** The coarsest clock among file systems. A file changed more recently could change again and keep its times. */
const TICK_MS = 2000;

/** The kept version of every file. While a file's `stamp` is the same, it need not be read again. */
export type Tree = Map<string, FileVersion & { stamp?: Stamp }>;

type Stamp = [ino: number, size: number, mtimeMs: number, ctimeMs: number];

const stampOf = ({ ino, size, mtimeMs, ctimeMs }: FileStats): Stamp => [ino, size, mtimeMs, ctimeMs];

/** What is left of an earlier tree, once the contents that have been deleted since are taken out. */
export function stillKept(snapshots: Snapshots, earlier: { tree: Tree; at: number } | undefined): Tree {
  if (earlier && snapshots.discardedAt() < earlier.at - TICK_MS) return earlier.tree;
  return new Map([...(earlier?.tree ?? [])].filter(([, { hash }]) => snapshots.has(hash)));
}

/** Keeps the contents of the surveyed files, reading only those that `known` cannot vouch for. */
export async function keepTree(snapshots: Snapshots, root: string, { files, at }: Survey, known: Tree): Promise<Tree> {
  const tree: Tree = new Map();
  const unknown: { path: string; absolute: string; size: number; mode: number; stamp?: Stamp }[] = [];
  for (const [path, stats] of files) {
    const [entry, stamp] = [known.get(path), stampOf(stats)];
    if (entry && stamp.every((part, index) => part === entry.stamp?.[index])) tree.set(path, entry);
    else unknown.push({ ...stats, path, absolute: join(root, path), ...(stats.ctimeMs < at - TICK_MS && { stamp }) });
  }
  const hashes = await snapshots.keepMany(unknown);
  for (const [index, { path, mode, stamp }] of unknown.entries()) {
    const hash = hashes[index];
    if (hash) tree.set(path, { hash, mode, stamp });
  }
  return tree;
}

/** Deletions come first, so that the changes also apply in order where a file has taken a folder's place. */
export function changesBetween(before: Tree, after: Tree): FileChange[] {
  const versionIn = (tree: Tree, path: string): FileVersion | null => {
    const entry = tree.get(path);
    return entry ? { hash: entry.hash, mode: entry.mode } : null;
  };
  const deleted = [...before.keys()].filter((path) => !after.has(path));
  const written = [...after.keys()].filter((path) => !sameVersion(before.get(path) ?? null, after.get(path) ?? null));
  return [...deleted.sort(), ...written.sort()].map((path) => ({
    path,
    before: versionIn(before, path),
    after: versionIn(after, path),
  }));
}
