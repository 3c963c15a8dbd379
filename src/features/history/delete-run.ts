import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import { assertMay } from '../../core/operations/access.ts';
import { defineOperation } from '../../core/operations/operation.ts';
import { OneRun } from '../../core/operations/runs.ts';
import { uploadFolder } from '../../core/operations/uploads.ts';
import { openCalls } from '../../core/run/conversation.ts';
import { conflict } from '../../core/run/problem.ts';
import { hasEnded, UNFINISHED } from '../../core/run/run.ts';
import { ask, GRPC, grpcError, type Temporal } from '../../core/temporal/client.ts';
import { pacer } from '../../core/workspace/pacer.ts';
import { isWithin } from '../../core/workspace/paths.ts';
import { unneeded } from './kept-contents.ts';
import { forgetCleanup, type PendingCleanup, pendingCleanups, removeRuns } from './pending-cleanup.ts';
import { removeUploads, uploadsOf } from './remove-uploads.ts';
import { withRunFiles } from './restore.ts';
import { removeLog } from './run-logs.ts';

/** Apart from tool calls, nothing uses a snapshot for this long before a journal names it. */
const GRACE_MS = 600_000;

/** Snapshots touched after the returned time must be spared, because a journal may be about to name them. */
async function safeHorizon({ store }: Core, endedAt: string): Promise<number> {
  let horizon = Math.max(Date.parse(endedAt), Date.now() - GRACE_MS);
  for (const id of await store.runs.ids({ status: ['running', 'paused'] })) {
    const { conversation } = await store.journal.read(id);
    const writing = openCalls(conversation).some(({ started }) => started && started.effect !== 'read');
    if (writing && conversation.awakeAt) horizon = Math.min(horizon, Date.parse(conversation.awakeAt));
  }
  return horizon;
}

/** Deletes the run's snapshots that no other run needs. Returns whether all of those are gone. */
async function collectContents(core: Core, { contents, endedAt }: PendingCleanup): Promise<boolean> {
  if (contents.length === 0) return true;
  // The order matters: a call that ends between these two steps has journalled its snapshots by the second.
  const horizon = await safeHorizon(core, endedAt);
  const spare = await unneeded(core.store.db, contents);
  const pace = pacer();
  let allGone = true;
  for (const hash of spare) {
    if (pace.due()) await pace.rest();
    if (!core.workspaces.shared.snapshots.discard(hash, horizon)) allGone = false;
  }
  return allGone;
}

/** Removes the history of every execution of a run. */
async function eraseWorkflows({ client, namespace }: Temporal, id: string): Promise<void> {
  const erase = (workflowId: string, runId?: string): Promise<unknown> =>
    ask(client, () =>
      client.workflowService
        .deleteWorkflowExecution({ namespace, workflowExecution: { workflowId, runId } })
        .catch((error) => grpcError(error, GRPC.notFound) ?? Promise.reject(error)),
    );
  // Temporal's lists lag behind, so the latest execution may not be on one yet.
  await erase(id);
  const executions = await ask(client, async () => {
    const found = [];
    for await (const each of client.workflow.list({ query: `WorkflowId STARTS_WITH '${id}'` })) found.push(each);
    return found;
  });
  for (const { workflowId, runId } of executions) await erase(workflowId, runId);
}

/** Whatever cannot be removed yet stays in the store, for `finishCleanups` to retry. */
async function clear(core: Core, cleanup: PendingCleanup): Promise<void> {
  const { store, workspaces, temporal, log } = core;
  const { id, agent, trial, uploads = [] } = cleanup;
  try {
    if (!trial) {
      const workspace = await workspaces.of(cleanup);
      await withRunFiles(core, id, () => removeLog(workspace, agent, id));
      await removeUploads(workspace, id, uploads);
    }
    const collected = await collectContents(core, cleanup);
    await eraseWorkflows(temporal, id);
    if (collected) await forgetCleanup(store.db, id);
  } catch (error) {
    log.warn({ runId: id, err: error }, 'What a deleted run left could not all be removed yet.');
  }
}

/** Finishes the deletions that were held up by a crash, or by a snapshot that was in use. */
export async function finishCleanups(core: Core, signal: AbortSignal): Promise<void> {
  for (const cleanup of await pendingCleanups(core.store.db)) if (!signal.aborted) await clear(core, cleanup);
}

/** A parent may still ask for a sub-agent's result, and a fork works with its source's uploads. */
async function assertUnneeded({ store }: Core, runId: string): Promise<void> {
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
export async function deleteRun(core: Core, runId: string): Promise<string[]> {
  const { store } = core;
  const left = await withRunFiles(core, runId, async () => {
    await assertUnneeded(core, runId);
    const runs: Omit<PendingCleanup, 'contents'>[] = [];
    for (const id of await store.runs.family(runId)) {
      const state = await store.journal.read(id);
      const { setup, updatedAt: endedAt, restoring } = state;
      if (restoring) throw conflict('wrong_status', `The files of ${id} are still being put back.`);
      const { agent, scope, trial } = setup;
      runs.push({ id, agent: agent.name, scope, trial, uploads: uploadsOf(state), endedAt });
    }
    return removeRuns(store.db, runs);
  });
  for (const { id } of left) store.journal.forget(id);
  for (const cleanup of left) await clear(core, cleanup);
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
