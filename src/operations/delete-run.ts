import { z } from 'zod';
import { openCalls } from '../domain/conversation.ts';
import { conflict } from '../domain/problem.ts';
import { hasEnded, UNFINISHED } from '../domain/run.ts';
import { unneeded } from '../store/contents.ts';
import { forgetRemains, listRemains, type Remains, removeRuns } from '../store/remains.ts';
import { removeLog } from '../workspace/logs.ts';
import { pacer } from '../workspace/pacer.ts';
import { isWithin } from '../workspace/paths.ts';
import { assertMay } from './access.ts';
import { defineOperation } from './operation.ts';
import { withRunFiles } from './restore.ts';
import { OneRun } from './runs.ts';
import type { Services } from './services.ts';
import { removeUploads, uploadFolder, uploadsOf } from './uploads.ts';

/** Longer than anything but a tool call holds on to a content without naming it in a journal. */
const GRACE_MS = 600_000;

/** A content that has been kept again since this time may be about to be named by a journal. */
async function safeHorizon({ store }: Services, endedAt: string): Promise<number> {
  let horizon = Math.max(Date.parse(endedAt), Date.now() - GRACE_MS);
  for (const id of await store.runs.ids({ status: ['running', 'paused'] })) {
    const { conversation } = await store.journal.read(id);
    const writing = openCalls(conversation).some(({ started }) => started && started.effect !== 'read');
    if (writing && conversation.awakeAt) horizon = Math.min(horizon, Date.parse(conversation.awakeAt));
  }
  return horizon;
}

/** Returns whether every content that no other run needs is gone. */
async function collectContents(services: Services, { contents, endedAt }: Remains): Promise<boolean> {
  if (contents.length === 0) return true;
  // In this order: a call that ends between the two steps has named its contents by the second.
  const horizon = await safeHorizon(services, endedAt);
  const spare = await unneeded(services.store.db, contents);
  const pace = pacer();
  let allGone = true;
  for (const hash of spare) {
    if (pace.due()) await pace.rest();
    if (!services.workspaces.shared.snapshots.discard(hash, horizon)) allGone = false;
  }
  return allGone;
}

/** What cannot be cleared yet stays on record for `sweepRemains`. */
async function clear(services: Services, remains: Remains): Promise<void> {
  const { store, workspaces, background, log } = services;
  const { id, agent, trial, uploads = [] } = remains;
  try {
    if (!trial) {
      const workspace = await workspaces.of(remains);
      await withRunFiles(services, id, () => removeLog(workspace, agent, id));
      await removeUploads(workspace, id, uploads);
    }
    const collected = await collectContents(services, remains);
    await background.eraseWorkflows(id);
    if (collected) await forgetRemains(store.db, id);
  } catch (error) {
    log.warn({ runId: id, err: error }, 'What a deleted run left could not all be removed yet.');
  }
}

/** Finishes the deletions that a crash, or something that was in use, held up. */
export async function sweepRemains(services: Services, signal: AbortSignal): Promise<void> {
  for (const remains of await listRemains(services.store.db)) if (!signal.aborted) await clear(services, remains);
}

/** A parent may still ask for a sub-agent's result, and a fork works with its source's uploads. */
async function assertUnneeded({ store }: Services, runId: string): Promise<void> {
  const { parentId, files, scope } = (await store.journal.read(runId)).setup;
  const upload = files.find((path) => isWithin(uploadFolder(runId), path));
  const others = upload ? await store.runs.ids({ scope, status: UNFINISHED }) : [];
  for (const id of [parentId ?? [], others].flat()) {
    const other = id === runId ? undefined : await store.runs.find(id);
    if (!other || hasEnded(other.status)) continue;
    if (id === parentId || other.files.some((path) => path === upload)) {
      throw conflict('run_needed', `${id} is unfinished, and may need this run.`, {
        hint: 'Wait for it, or cancel it.',
      });
    }
  }
}

/** Deletes an ended run and its sub-agents, with all their data but their spend. Returns their ids. */
export async function deleteRun(services: Services, runId: string): Promise<string[]> {
  const { store } = services;
  const left = await withRunFiles(services, runId, async () => {
    await assertUnneeded(services, runId);
    const runs: Omit<Remains, 'contents'>[] = [];
    for (const id of await store.runs.family(runId)) {
      const state = await store.journal.read(id);
      const { setup, updatedAt: endedAt, restoring } = state;
      if (restoring) throw conflict('wrong_status', `The files of ${id} are still being put back.`);
      runs.push({
        id,
        agent: setup.agent.name,
        scope: setup.scope,
        trial: setup.trial,
        uploads: uploadsOf(state),
        endedAt,
      });
    }
    return removeRuns(store.db, runs);
  });
  for (const { id } of left) store.journal.forget(id);
  for (const remains of left) await clear(services, remains);
  return left.map(({ id }) => id);
}

export const deleteOperations = [
  defineOperation({
    name: 'runs.delete',
    description:
      'Delete an ended run and its sub-agents for good: journals, unchanged uploads, logs and the means to undo them.',
    route: 'DELETE /v1/runs/:id',
    input: OneRun,
    output: z.object({ deleted: z.array(z.string()).describe('The run and its sub-agents.') }),
    effect: 'external',
    role: 'member',
    humanOnly: 'A journal is the record of what an agent did.',
    async handler({ id }, context) {
      await assertMay(context, id, 'steer');
      return { deleted: await deleteRun(context, id) };
    },
  }),
] as const;
