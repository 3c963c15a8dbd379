import { z } from 'zod';
import { openCalls } from '../../core/run/conversation.ts';
import type { DataOf } from '../../core/run/events.ts';
import { conflict } from '../../core/run/problem.ts';
import { FileChange, type FileVersion, sameVersion } from '../../core/run/results.ts';
import { hasEnded } from '../../core/run/run.ts';
import type { RunState } from '../../core/run/state.ts';
import { count, firstBullets, oneLine } from '../../core/run/text.ts';

/** A journalled change. It is `doubtful` if the call that prepared it never reported a result. */
export interface RecordedChange extends FileChange {
  at: string;
  doubtful?: boolean;
}

/** The net change to one file. It is `interleaved` if someone else changed the file between the run's changes. */
export interface NetChange extends FileChange {
  interleaved: boolean;
}

const Prepared = z.object({ changes: z.array(FileChange) });

/** The changes that a `tool.prepared` event announces, if it is about files. */
export function preparedChanges({ value }: DataOf<'tool.prepared'>): FileChange[] {
  return Prepared.safeParse(value).data?.changes ?? [];
}

export function reversed({ path, before, after }: FileChange): FileChange {
  return { path, before: after, after: before };
}

/** Keeps a doubtful change only if the next change, or the file as it is `now`, starts from its result. */
function confirmed(history: RecordedChange[], now: FileVersion | null): RecordedChange[] {
  const kept: RecordedChange[] = [];
  let found = now;
  for (const change of history.toReversed()) {
    if (change.doubtful && !sameVersion(change.after, found)) continue;
    kept.push(change);
    found = change.before;
  }
  return kept.reverse();
}

/** Combines one file's changes, oldest first. Changes that return the file to its original state cancel out. */
export function netChange(history: RecordedChange[], now: FileVersion | null): NetChange | undefined {
  let net: NetChange | undefined;
  for (const { path, before, after } of confirmed(history, now)) {
    net = net
      ? { ...net, after, interleaved: net.interleaved || !sameVersion(net.after, before) }
      : { path, before, after, interleaved: false };
    if (sameVersion(net.before, net.after)) net = undefined;
  }
  return net;
}

/** Files are put back only while the run cannot be changing them. */
export function assertAtRest({ id, statusInfo: { status }, conversation, restoring }: RunState): void {
  if (restoring) throw conflict('wrong_status', `The files of ${id} are still being put back.`);
  const inCall = openCalls(conversation).some(({ started, waiting }) => started && !waiting);
  if (hasEnded(status) || (status === 'paused' && !inCall)) return;
  throw conflict('wrong_status', `${id} is still at work, so its files cannot be put back.`, {
    hint: 'Pause or cancel it, or wait until it has ended.',
  });
}

export function listChanges(changes: FileChange[]): string {
  return firstBullets(changes.map(({ path, after }) => oneLine(path) + (after ? '' : ' (removed)')));
}

const CAUSES = {
  undo: 'undid changes that this run had made',
  redo: 'brought back changes that had been undone',
  fork: 'had the files put back as they were at this point',
};

/** What the model is told once files have been put back. */
export function restoreNotice({ reason, changes, by }: DataOf<'files.restoring'>, error?: string): string | undefined {
  if (error)
    return reason === 'fork' ? `The files could not be put back, so later changes remain. ${error}` : undefined;
  const advice = 'Read again what you rely on, and do not reverse this unless you are asked to';
  return `${by.name} ${CAUSES[reason]}, in ${count(changes.length, 'file')}. ${advice}:\n${listChanges(changes)}`;
}
