import { join } from 'node:path';
import { TEMPORARY_PREFIX } from './atomic.ts';
import { statsOf } from './paths.ts';

/** A glob for run logs in any scope. It matches the length of a run id, so a project's own `run_1.md` is spared. */
export const RUN_LOGS = `**/logs/*/run_${'[0-9a-z]'.repeat(26)}.md`;

/** It names only Dogged's files, since the folder may be the project's too. */
export const IGNORED = `# Run logs, written by Dogged.\n/.gitignore\n/run_*.md\n/${TEMPORARY_PREFIX}*\n`;

/** Whether a path is that of the `.gitignore` that Dogged put beside its logs, going by its name and size. */
export function isOwnIgnoreFile(root: string, path: string): boolean {
  if (!/(^|\/)logs\/[^/]+\/\.gitignore$/.test(path)) return false;
  return statsOf(join(root, path))?.size === IGNORED.length;
}
