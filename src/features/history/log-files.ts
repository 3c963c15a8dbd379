import { lstat, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Problem } from '../../core/run/problem.ts';
import { writePinned } from '../../core/workspace/atomic.ts';
import { ifMissing } from '../../core/workspace/paths.ts';
import { pinnedName } from '../../core/workspace/pinned.ts';
import { IGNORED } from '../../core/workspace/run-log-paths.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';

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
