import { lstat, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Problem } from '../domain/problem.ts';
import { TEMPORARY_PREFIX, writePinned } from './atomic.ts';
import { ifMissing, statsOf } from './paths.ts';
import { pinnedName } from './pinned.ts';
import type { Workspace } from './workspace.ts';

/** It names only Dogged's files, since the folder may be the project's too. */
const IGNORED = `# Run logs, written by Dogged.\n/.gitignore\n/run_*.md\n/${TEMPORARY_PREFIX}*\n`;

/** A glob for the logs, in any scope. It has the length of a run's id, so a project's own `run_1.md` is none. */
export const RUN_LOGS = `**/logs/*/run_${'[0-9a-z]'.repeat(26)}.md`;

/** Whether a path is that of the `.gitignore` that Dogged put beside its logs, going by its name and size. */
export function isOwnIgnoreFile(root: string, path: string): boolean {
  if (!/(^|\/)logs\/[^/]+\/\.gitignore$/.test(path)) return false;
  return statsOf(join(root, path))?.size === IGNORED.length;
}

/** Where a run's log goes, or nothing where a link or a file of the project's stands in the way. */
async function logFile({ root }: Workspace, agent: string, runId: string): Promise<string | undefined> {
  const folder = join(root, 'logs', agent);
  for (const each of [dirname(folder), folder]) {
    const stats = await lstat(each).catch(ifMissing);
    if (stats && !stats.isDirectory()) return undefined;
  }
  return join(folder, `${runId}.md`);
}

export async function writeLog(workspace: Workspace, agent: string, runId: string, text: string): Promise<void> {
  const file = await logFile(workspace, agent, runId);
  if (!file) throw new Problem('bad_path', `logs/${agent} is a link or a file, or lies behind one.`);
  const ignoreFile = join(dirname(file), '.gitignore');
  if (!(await lstat(ignoreFile).catch(ifMissing))) await writePinned(ignoreFile, IGNORED);
  await writePinned(file, text);
}

export async function removeLog(workspace: Workspace, agent: string, runId: string): Promise<void> {
  const file = await logFile(workspace, agent, runId);
  if (file) await pinnedName(file, rm).catch(ifMissing);
}
