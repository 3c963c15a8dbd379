import { z } from 'zod';
import { assertMay, assertVisible } from '../../core/operations/access.ts';
import { defineOperation, type OperationContext } from '../../core/operations/operation.ts';
import { PageByName, pageFrom, pageOf } from '../../core/operations/paging.ts';
import { OneRun } from '../../core/operations/runs.ts';
import { conflict } from '../../core/run/problem.ts';
import type { FileChange } from '../../core/run/results.ts';
import type { RunState } from '../../core/run/state.ts';
import { clip } from '../../core/run/text.ts';
import { diffOf } from '../../core/workspace/changes.ts';
import { forEachFile } from '../../core/workspace/pacer.ts';
import { namesOf } from '../../core/workspace/paths.ts';
import { shownTo } from '../files/index.ts';
import { activeUndo, fileHistories, type Histories, type Restore } from './file-history.ts';
import { finishRestore, planRestore, remainingChanges, withRunFiles } from './restore.ts';
import { findTurn } from './turn-bounds.ts';
import { assertAtRest } from './undo-rules.ts';

const LONGEST_DIFF = 200_000;

const AfterTurn = z.int().min(0).optional().describe('Only what was changed after this turn. By default, all.');
const Except = z.array(z.string()).max(100_000).default([]).describe('Paths to leave as they are.');
const Restored = z.object({ total: z.number(), paths: z.array(z.string()).describe('The files that were put back.') });

/** What a run has changed. For a fork, only the changes made since it was forked. */
async function historiesOf({ store }: OperationContext, run: RunState, afterTurn?: number): Promise<Histories> {
  const { forkOf } = run.setup;
  if (afterTurn === undefined) return fileHistories(store, run.id, { seq: forkOf?.seq ?? 1, at: run.createdAt });
  const { end } = await findTurn(store.events, { ...run }, afterTurn);
  if (!forkOf || afterTurn > forkOf.afterTurn) return fileHistories(store, run.id, end);
  // Files that the fork put back at its start belong to the turn that it began from.
  const [first] = await store.events.page(run.id, { after: forkOf.seq, types: ['files.restoring'], limit: 1 });
  const seq = first?.data.reason === 'fork' ? first.seq : forkOf.seq;
  return fileHistories(store, run.id, { seq, at: run.createdAt });
}

async function latestUndo({ store }: OperationContext, run: RunState): Promise<Histories> {
  const undo = await activeUndo(store.events, run.id, run.setup.forkOf?.seq);
  if (!undo) throw conflict('nothing_to_redo', 'The run has no undo to take back.');
  return new Map(undo.changes.map((change) => [change.path, [{ ...change, at: run.updatedAt }]]));
}

/** The plan is journalled before any file is touched, so an undo that a crash interrupts can be finished. */
async function takeBack(
  context: OperationContext,
  { id, except, reason }: { id: string; except: string[]; reason: Restore['reason'] },
  find: (run: RunState) => Promise<Histories>,
): Promise<z.infer<typeof Restored>> {
  const { journal } = context.store;
  await assertMay(context, id, 'steer');
  return withRunFiles(context, id, async () => {
    await finishRestore(context, id);
    const run = await journal.read(id);
    const histories = await find(run);
    for (const path of except) histories.delete(path);
    const restore = await planRestore(context, run, reason, histories);
    const paths = restore.changes.map(({ path }) => path);
    if (paths.length === 0) return { total: 0, paths };

    await journal.update(id, (tx) => {
      assertAtRest(tx.state);
      tx.emit('files.restoring', restore);
    });
    const problem = await finishRestore(context, id);
    if (problem) throw problem;
    return { total: paths.length, paths };
  });
}

function kindOf({ before, after }: FileChange): 'added' | 'modified' | 'deleted' {
  if (!before) return 'added';
  return after ? 'modified' : 'deleted';
}

export const undoOperations = [
  defineOperation({
    name: 'runs.changes',
    description: 'Show the diffs of the files that a run and its sub-agents changed: what an undo would take back.',
    route: 'GET /v1/runs/:id/changes',
    input: OneRun.extend({ afterTurn: AfterTurn, ...PageByName }),
    output: pageOf(
      z.object({
        path: z.string(),
        kind: z.enum(['added', 'modified', 'deleted']),
        diff: z.string(),
        conflict: z.boolean().describe('Someone else has changed the file too, so an undo would be refused.'),
      }),
    ).extend({ total: z.number(), canRedo: z.boolean() }),
    effect: 'read',
    role: 'viewer',
    async handler({ id, afterTurn, ...paging }, context) {
      const { store, workspaces } = context;
      await assertVisible(context, id);
      const run = await store.journal.read(id);
      const workspace = await workspaces.of(run.setup);
      const changes = await remainingChanges(workspace, await historiesOf(context, run, afterTurn));
      const page = pageFrom(changes, paging, ({ path }) => path);
      const data = await forEachFile(page.data, async (change) => {
        const mask = (bytes: Buffer): Buffer => shownTo(context, namesOf(workspace.root, change), bytes);
        const diff = clip(store.redact(await diffOf(workspace.snapshots, change, mask)), LONGEST_DIFF);
        return { path: change.path, kind: kindOf(change), diff, conflict: change.conflict };
      });
      const canRedo = (await activeUndo(store.events, id, run.setup.forkOf?.seq)) !== undefined;
      return { ...page, data, total: changes.length, canRedo };
    },
  }),
  defineOperation({
    name: 'runs.undo',
    description:
      "Take back a run's file changes, all of them or those after a turn. If someone else has changed one of the files, nothing changes. Memories, schedules and whatever was sent out stay.",
    route: 'POST /v1/runs/:id/undo',
    input: OneRun.extend({ afterTurn: AfterTurn, except: Except }),
    output: Restored,
    effect: 'external',
    role: 'member',
    handler: ({ afterTurn, ...input }, context) =>
      takeBack(context, { ...input, reason: 'undo' }, (run) => historiesOf(context, run, afterTurn)),
  }),
  defineOperation({
    name: 'runs.redo',
    description: "Take back a run's latest undo, so that its file changes return.",
    route: 'POST /v1/runs/:id/redo',
    input: OneRun.extend({ except: Except }),
    output: Restored,
    effect: 'external',
    role: 'member',
    handler: (input, context) => takeBack(context, { ...input, reason: 'redo' }, (run) => latestUndo(context, run)),
  }),
] as const;
