import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { flush } from './atomic.ts';
import { pacer } from './pacer.ts';
import { runUtility } from './programs.ts';

/** Up to this many files are flushed one by one. For more, flushing the whole file system once is quicker. */
const FEW_FILES = 64;

export type Staging = ReturnType<typeof createStaging>;

/**
 * Writes many owner-only files. Each is renamed into place only after a flush, so a power cut truncates none. `folder`
 * is made when it is first needed, and must be on the same file system as the targets.
 */
export function createStaging(folder: string) {
  const drafts = new Map<string, string>();
  const flushAll = (paths: string[]): Promise<unknown> =>
    drafts.size > FEW_FILES ? runUtility('sync', ['-f', folder]) : Promise.all(paths.map(flush));

  return {
    /** A second content for the same target is ignored. */
    add(target: string, bytes: Buffer): void {
      if (drafts.has(target)) return;
      if (drafts.size === 0) mkdirSync(folder, { recursive: true });
      const draft = join(folder, String(drafts.size));
      writeFileSync(draft, bytes, { mode: 0o600 });
      drafts.set(target, draft);
    },
    async publish(): Promise<void> {
      await flushAll([...drafts.values()]);
      const parents = [...new Set([...drafts.keys()].map((target) => dirname(target)))];
      for (const parent of parents) mkdirSync(parent, { recursive: true });
      const pace = pacer();
      for (const [target, draft] of drafts) {
        renameSync(draft, target);
        if (pace.due()) await pace.rest();
      }
      await flushAll(parents);
    },
    /** Drops whatever has not been published. */
    remove: (): Promise<void> => rm(folder, { recursive: true, force: true }),
  };
}
