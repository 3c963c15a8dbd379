import type { HookFunctions } from '../../core/hooks.ts';
import type { RunQueries } from '../../core/journal/runs.ts';
import type { RunSetup } from '../../core/run/run.ts';
import { audienceOf, givenMetadata } from './audience.ts';
import { idOf, isForRun, MEMORY_FOLDER } from './file.ts';
import type { Memories } from './memories.ts';

const RUN_FILE = /^(?:scopes\/[^/]+\/)?(?:uploads|(?<log>logs)\/[^/]+)\/(?<runId>run_[0-9a-z]{26})(?:\/|\.md$)/;
const MEMORY_FILE = RegExp(`^(scopes/[^/]+/)?${MEMORY_FOLDER}/.*\\.md$`, 's');

async function othersMemories(memories: Memories, setup: RunSetup, paths: string[]): Promise<string[]> {
  const files = paths.filter((path) => MEMORY_FILE.test(path));
  if (files.length === 0) return [];
  const memoryStore = await memories.of(setup);
  const parts = [await memoryStore.read(), await memoryStore.read('archive')];
  const admitted = parts.flatMap((part) => [...part.memories.values()]).filter(isForRun(setup));
  const ids = new Set(admitted.map(({ id }) => `${MEMORY_FOLDER}/${id}`));
  return files.filter((path) => !ids.has(idOf(path)));
}

async function servesOthers(runs: RunQueries, setup: RunSetup, runId: string): Promise<boolean> {
  const run = await runs.find(runId);
  // Nothing says whom a deleted run served, so what it left is kept from every run that serves a customer.
  if (!run) return Object.keys(givenMetadata(setup.metadata)).length > 0;
  return run.scope !== setup.scope || audienceOf(run) !== audienceOf(setup);
}

/** Memories and logs go only to their audience. So do uploads, unless a run is pointed to them by their run's id. */
export function filesOfOthers(runs: RunQueries, memories: Memories): HookFunctions['filesOfOthers'] {
  return async (setup, paths, asked) => {
    // A trial has a workspace to itself.
    if (setup.trial) return [];
    const pointers = [asked, setup.goal, ...setup.files];
    const verdicts = new Map<string, boolean>();
    const withheld = await othersMemories(memories, setup, paths);
    for (const path of paths) {
      const { log, runId } = RUN_FILE.exec(path)?.groups ?? {};
      if (!runId || (!log && pointers.some((text) => text.includes(runId)))) continue;
      if (!verdicts.has(runId)) verdicts.set(runId, await servesOthers(runs, setup, runId));
      if (verdicts.get(runId)) withheld.push(path);
    }
    return withheld;
  };
}
