import type { Core } from '../../core/core.ts';
import type { EventReader } from '../../core/journal/events.ts';
import type { OperationContext } from '../../core/operations/operation.ts';
import { actorOf, type Caller, hasRole } from '../../core/run/actor.ts';
import { conflict, forbidden, type Problem } from '../../core/run/problem.ts';
import { type FileVersion, sameVersion } from '../../core/run/results.ts';
import type { RunState, Transaction } from '../../core/run/state.ts';
import { forEachFile } from '../../core/workspace/pacer.ts';
import { protectionOf } from '../../core/workspace/protection.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Histories, Restore } from './file-history.ts';
import { changedSince, foldersMadeIn, restoreFiles, type TimeRange, versionAt } from './restore-files.ts';
import { assertAtRest, type NetChange, netChange, type RecordedChange, restoreNotice, reversed } from './undo-rules.ts';

/** A change that is still in effect. `conflict` means that undoing it would lose someone else's work. */
export interface RemainingChange extends NetChange {
  conflict: boolean;
}

function judge(history: RecordedChange[], now: FileVersion | null): RemainingChange[] {
  const net = netChange(history, now);
  if (!net || sameVersion(now, net.before)) return [];
  return [{ ...net, conflict: net.interleaved || !sameVersion(now, net.after) }];
}

/** Compares each file's history with the file as it is now. */
export async function remainingChanges(workspace: Workspace, histories: Histories): Promise<RemainingChange[]> {
  const changes = await forEachFile([...histories], async ([path, history]) =>
    judge(history, await versionAt(workspace, path)),
  );
  return changes.flat().sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** An old version of a protected file steers later runs as much as a new one would. */
async function assertUnprotected(caller: Caller, workspace: Workspace, changes: RemainingChange[]): Promise<void> {
  if (!caller.agent && hasRole(caller, 'approver')) return;
  const guarded = await workspace.protectedPaths();
  const found = changes.find(({ path }) => protectionOf(guarded, { path, asked: path }));
  if (!found) return;
  throw forbidden(`${found.path} is protected. Only a person who may approve can put it back.`);
}

/** The times when a run was changing files: its calls that have an effect, and its undos. Waits do not count. */
async function writingTimesOf(events: EventReader, { id, setup }: RunState): Promise<TimeRange[]> {
  const ranges: TimeRange[] = [];
  const starts = new Map<string, number>();
  let restoringSince = Infinity;
  for await (const { type, at, data } of events.scan(id, {
    types: ['tool.started', 'tool.finished', 'files.restoring', 'files.restored'],
    after: setup.forkOf?.seq,
  })) {
    const time = Date.parse(at);
    if (type === 'files.restoring') restoringSince = time;
    if (type === 'files.restored') ranges.push({ from: restoringSince, to: time });
    if (type === 'tool.started' && data.effect !== 'read') starts.set(data.callId, time);
    if (type !== 'tool.finished') continue;
    const from = starts.get(data.callId);
    if (from !== undefined) ranges.push({ from, to: from + data.ms });
    starts.delete(data.callId);
  }
  return ranges;
}

/** Plans the undoing of `histories`. Throws if the caller lacks the right, or someone else has changed a file. */
export async function planRestore(
  context: OperationContext,
  run: RunState,
  reason: Restore['reason'],
  histories: Histories,
): Promise<Restore> {
  const { store, workspaces, caller } = context;
  const ranges: TimeRange[][] = [];
  for (const id of await store.runs.family(run.id)) {
    const member = await store.journal.read(id);
    assertAtRest(member);
    ranges.push(await writingTimesOf(store.events, member));
  }
  const workspace = await workspaces.of(run.setup);
  const remaining = await remainingChanges(workspace, histories);
  await assertUnprotected(caller, workspace, remaining);
  const conflicts = remaining.filter(({ conflict }) => conflict).map(({ path }) => path);
  if (conflicts.length > 0) throw changedSince(conflicts);
  const folders = await foldersMadeIn(workspace, [...histories.keys()], ranges.flat());
  return { reason, changes: remaining.map(reversed), folders, by: actorOf(caller) };
}

/** Runs `work` while nothing else puts back the run's files, writes its log or deletes it. */
export function withRunFiles<Result>({ store }: Core, runId: string, work: () => Promise<Result>): Promise<Result> {
  return store.locks.hold(`files of ${runId}`, work);
}

/** Carries out the run's `files.restoring`, if one is open, and returns why it failed. Call it in `withRunFiles`. */
export async function finishRestore({ store, workspaces, engine }: Core, runId: string): Promise<Problem | undefined> {
  const { restoring, setup } = await store.journal.read(runId);
  if (!restoring) return undefined;
  // A stalled process loses its lock, and another process then finishes the restore.
  const assertOpen = (state: RunState): void => {
    if (state.restoring?.seq === restoring.seq) return;
    throw conflict('restore_taken_over', 'This process stalled, and another has dealt with the files since.', {
      hint: "The run's changes show how the files stand now.",
    });
  };
  const workspace = await workspaces.of(setup);
  const problem = await restoreFiles(workspace, restoring.data, () => store.journal.read(runId).then(assertOpen));
  const text = restoreNotice(restoring.data, problem?.message);
  function conclude(tx: Transaction): void {
    assertOpen(tx.state);
    tx.emit('files.restored', { error: problem?.message });
    if (text) tx.emit('notice.sent', { text });
  }
  await store.journal.update(runId, conclude, { wake: true });
  await engine.wake(runId);
  return problem;
}
