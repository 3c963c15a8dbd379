import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { replaceAtomically } from '../../core/workspace/atomic.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import type { Snapshots } from '../../core/workspace/snapshots.ts';
import type { FileIndex } from './command-effects.ts';
import { excessOf, type SnapshotLimits } from './ground.ts';
import { fileIndexPath, readFileIndex, writeFileIndex } from './records.ts';
import { type Ground, guardedIn, type Survey, survey } from './survey.ts';
import { keepTree, stillKept, type Tree } from './tree.ts';

/** Below this, reading every file again after a restart is quick enough. */
const WORTH_AN_INDEX = 1000;
const FIT_TRUSTED_MS = 60_000;

/** Takes the snapshots that commands start from. What one command saw of a workspace spares the next some reading. */
export function createFileIndexes(indexFolder: string, snapshots: Snapshots, limits: SnapshotLimits) {
  const indexOf = (root: string): string => join(indexFolder, hashOf(root));
  const isOversized = (found: Survey): boolean => excessOf(found, limits) !== undefined;
  const fitting = new LRUCache<string, boolean>({ max: 10_000, ttl: FIT_TRUSTED_MS });
  const trees = new LRUCache<string, Pick<FileIndex, 'tree' | 'at'>>({
    maxSize: 500_000,
    sizeCalculation: ({ tree }) => tree.size + 100,
  });

  return {
    /**
     * Why a workspace is too large for a snapshot, if it is. One that a command has just found to fit is not walked
     * again, so only a file index's `oversized` is sure.
     */
    excessIn: async (ground: Ground): Promise<string | undefined> =>
      fitting.get(ground.root) ? undefined : excessOf(await survey(ground, isOversized), limits),

    /** Keeps the surveyed files, and lists them in the command's folder. */
    async take(commandFolder: string, ground: Ground, found: Survey): Promise<FileIndex> {
      const { root } = ground;
      const known = stillKept(snapshots, trees.get(root) ?? (await readFileIndex(indexOf(root))));
      const oversized = isOversized(found);
      const tree = oversized ? new Map() : await keepTree(snapshots, root, found, known);
      const opaque = found.opaque.map((path) => path.toString('latin1'));
      const fileIndex = { at: found.at, ground, tree, guarded: guardedIn(ground, found), opaque, oversized };
      await writeFileIndex(commandFolder, fileIndex);
      return fileIndex;
    },

    /** Notes how a command left its workspace. The list in its folder may be moved away, to serve as the index. */
    async remember(
      commandFolder: string,
      { at, ground: { root } }: FileIndex,
      { found, tree }: { found: Survey; tree: Tree },
    ): Promise<void> {
      fitting.set(root, !isOversized(found));
      trees.set(root, { tree, at });
      if (tree.size < WORTH_AN_INDEX) return;
      await replaceAtomically(indexOf(root), (index) => rename(fileIndexPath(commandFolder), index));
    },
  };
}
