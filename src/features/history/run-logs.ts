import { lstat, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Core } from '../../core/core.ts';
import type { EventReader } from '../../core/journal/events.ts';
import type { Reaction } from '../../core/journal/outbox.ts';
import { isUnlisted } from '../../core/run/isolation.ts';
import { Problem } from '../../core/run/problem.ts';
import { hasEnded } from '../../core/run/run.ts';
import { writePinned } from '../../core/workspace/atomic.ts';
import { ifMissing } from '../../core/workspace/paths.ts';
import { pinnedName } from '../../core/workspace/pinned.ts';
import { IGNORED } from '../../core/workspace/run-log-paths.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { LOGGED, type LoggedEvent, renderLog } from './render-log.ts';
import { withRunFiles } from './restore.ts';

const FIRST_EVENTS = 300;
const LAST_EVENTS = 300;

/** A long run's middle is never read, so its log costs no more than that of a run of 200 turns. */
async function stretchesOf(events: EventReader, runId: string): Promise<LoggedEvent[][]> {
  const types = [...LOGGED];
  const first = await events.page(runId, { types, limit: FIRST_EVENTS });
  if (first.length < FIRST_EVENTS) return [first];
  const last = await events.page(runId, { types, after: first.at(-1)?.seq, limit: LAST_EVENTS, newestFirst: true });
  return last.length < LAST_EVENTS ? [[...first, ...last.reverse()]] : [first, last.reverse()];
}

/** Writes logs/AGENT/RUN.md whenever a run ends, pauses or has its files restored. */
export function keepLogs(core: Core): Reaction {
  const { store, workspaces, log } = core;
  return {
    name: 'write the log',
    wants({ type, data }, { setup }) {
      const atRest = type === 'run.status' && (hasEnded(data.status) || data.status === 'paused');
      return !isUnlisted(setup) && (atRest || type === 'files.restored');
    },
    react: (_, { id, setup }) =>
      withRunFiles(core, id, async () => {
        const run = await store.runs.find(id);
        if (!run) return;
        const text = renderLog(run, await stretchesOf(store.events, id));
        // Not retried: the folder would still be unwritable, and the journal has everything that the log would.
        await workspaces
          .of(setup)
          .then((workspace) => writeLog(workspace, run.agent, id, text))
          .catch((error) => log.warn({ runId: id, err: error }, "The run's log could not be written."));
      }),
  };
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

async function writeLog(workspace: Workspace, agent: string, runId: string, text: string): Promise<void> {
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
