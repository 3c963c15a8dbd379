import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Core } from '../../core/core.ts';
import { Scope } from '../../core/operations/access.ts';
import { RunRequest, startRun } from '../../core/operations/start-run.ts';
import { OWNER } from '../../core/run/actor.ts';
import { ifProblem, Problem } from '../../core/run/problem.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import { ifMissing } from '../../core/workspace/paths.ts';
import type { Memory } from './file.ts';
import { memoriesOf } from './memories.ts';
import type { MemoryStore } from './memory-store.ts';
import { ageMemories, applySummaries, archivist, dueForSummary, summaryGoal } from './upkeep.ts';

/** Bounds what one upkeep spends on a scope. The rest waits for the next. */
const MOST_BATCHES = 10;
const POLL_MS = 250;

interface Upkeep {
  /** The same on every attempt, so that a retry finds the runs that it has started. */
  id: string;
  only?: { scope: string | null };
  signal: AbortSignal;
}

/** The batches that an upkeep would have summarised now. There are none without a model. */
export async function summariesDue({ models }: Core, memoryStore: MemoryStore): Promise<Memory[][]> {
  try {
    models.assertReachable();
  } catch {
    return [];
  }
  return (await dueForSummary(memoryStore)).slice(0, MOST_BATCHES);
}

/** An ordinary run does the writing, so it is durable, can be read afterwards and is counted in spend. */
async function summarise(core: Core, scope: string | null, batch: Memory[], upkeep: Upkeep): Promise<void> {
  const [store, memories] = [core.store, memoriesOf(core)];
  const { signal } = upkeep;
  const request = RunRequest.parse({ goal: summaryGoal(batch), scope: scope ?? undefined, unattended: true });
  const user = batch[0]?.privateTo ?? OWNER.user;
  // No run can be started for a deleted user. Their preferences fall out of use, and are archived.
  if (!(await core.rightsOf(user).catch(ifProblem))) return;
  const idempotencyKey = hashOf(JSON.stringify([upkeep.id, user, request]));
  const runId = await startRun({ ...core, caller: OWNER, signal, idempotencyKey }, request, {
    agent: archivist(memories.settings.model),
    adjust: (setup) => ({ ...setup, user }),
  });
  const isWorking = async () => ['queued', 'running', 'waiting'].includes((await store.runs.head(runId))?.status ?? '');
  while (await isWorking()) await sleep(POLL_MS, undefined, { signal });

  const run = await store.runs.find(runId);
  if (run?.status === 'completed') await applySummaries(await memories.of({ scope }), batch, run.result?.data, runId);
}

async function everyScope({ workspaces }: Core): Promise<(string | null)[]> {
  const entries = await readdir(join(workspaces.shared.root, 'scopes'), { withFileTypes: true }).catch(ifMissing);
  const folders = (entries ?? []).filter((entry) => entry.isDirectory()).map(({ name }) => name);
  return [null, ...folders.filter((name) => Scope.safeParse(name).success)];
}

/** Decays, archives and summarises memories. A failure in one scope does not stop the others. */
export async function keepUpMemory(core: Core, upkeep: Upkeep): Promise<void> {
  for (const scope of upkeep.only ? [upkeep.only.scope] : await everyScope(core)) {
    upkeep.signal.throwIfAborted();
    try {
      const memoryStore = await memoriesOf(core).of({ scope });
      await ageMemories(memoryStore);
      for (const batch of await summariesDue(core, memoryStore)) await summarise(core, scope, batch, upkeep);
    } catch (error) {
      if (!(error instanceof Problem) && !(error as NodeJS.ErrnoException).syscall) throw error;
      core.log.warn({ scope, err: error }, 'The upkeep of memory failed for a scope.');
    }
  }
}
