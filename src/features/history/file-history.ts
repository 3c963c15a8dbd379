import type { EventReader } from '../../core/journal/events.ts';
import type { Store } from '../../core/journal/index.ts';
import type { DataOf } from '../../core/run/events.ts';
import type { FileChange } from '../../core/run/results.ts';
import { preparedChanges, type RecordedChange } from './undo-rules.ts';

export type Restore = DataOf<'files.restoring'>;
/** The changes to each file, by its path. */
export type Histories = Map<string, RecordedChange[]>;

/** The file changes in one run's journal after the given seq, including those of rewound turns. */
async function ownChanges(events: EventReader, runId: string, after: number): Promise<RecordedChange[]> {
  const batches: RecordedChange[][] = [];
  const unreported = new Map<string, RecordedChange[]>();
  let restoring: FileChange[] = [];
  for await (const { type, at, data } of events.scan(runId, {
    types: ['tool.prepared', 'tool.finished', 'tool.resolved', 'files.restoring', 'files.restored'],
    after,
  })) {
    const record = (changes: FileChange[], doubtful = false): RecordedChange[] => {
      const batch = changes.map((change) => ({ ...change, at, doubtful }));
      batches.push(batch);
      return batch;
    };
    if (type === 'tool.prepared') {
      // A call prepares again only where its earlier change was never made.
      unreported.get(data.callId)?.splice(0);
      unreported.set(data.callId, record(preparedChanges(data), true));
    }
    if (type === 'files.restoring') restoring = data.changes;
    if (type === 'files.restored' && !data.error) record(restoring);
    if (type !== 'tool.finished' && type !== 'tool.resolved') continue;
    if (data.changes) {
      unreported.get(data.callId)?.splice(0);
      record(data.changes);
    }
    if (data.status !== 'unknown') unreported.delete(data.callId);
  }
  return batches.flat();
}

/** What a run and its sub-agents did to each file after an event of the run, oldest first. */
export async function fileHistories(
  { events, runs }: Store,
  runId: string,
  since: { seq: number; at: string },
): Promise<Histories> {
  const batches = [await ownChanges(events, runId, since.seq)];
  for (const id of (await runs.family(runId)).slice(1)) {
    const changes = await ownChanges(events, id, (await runs.find(id))?.forkOf?.seq ?? 0);
    batches.push(changes.filter(({ at }) => at > since.at));
  }
  const histories: Histories = new Map();
  for (const change of batches.flat().sort((a, b) => Date.parse(a.at) - Date.parse(b.at))) {
    const history = histories.get(change.path) ?? [];
    history.push(change);
    histories.set(change.path, history);
  }
  return histories;
}

/** The latest undo after the given seq that has not been redone. */
export async function activeUndo(events: EventReader, runId: string, after = 0): Promise<Restore | undefined> {
  const undos: Restore[] = [];
  let begun: Restore | undefined;
  for await (const { type, data } of events.scan(runId, { types: ['files.restoring', 'files.restored'], after })) {
    if (type === 'files.restoring') begun = data;
    else if (!data.error && begun?.reason === 'undo') undos.push(begun);
    else if (!data.error && begun?.reason === 'redo') undos.pop();
  }
  return undos.at(-1);
}
