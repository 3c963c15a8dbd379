import { batchesOf } from '../../core/journal/batches.ts';
import type { Database, Projection } from '../../core/journal/schema.ts';
import type { RunEvent } from '../../core/run/events.ts';
import type { FileChange } from '../../core/run/results.ts';
import type { HistoryTables } from './tables.ts';
import { preparedChanges } from './undo-rules.ts';

/** Well below what either database takes as the parameters of one statement. */
const AT_ONCE = 1000;

function changesIn({ type, data }: RunEvent): FileChange[] {
  if (type === 'tool.prepared') return preparedChanges(data);
  return 'changes' in data ? (data.changes ?? []) : [];
}

async function insertContents(db: Database, run_id: string, hashes: string[]): Promise<void> {
  for (const batch of batchesOf(hashes, AT_ONCE)) {
    await db
      .withTables<HistoryTables>()
      .insertInto('run_contents')
      .values(batch.map((hash) => ({ run_id, hash })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/** Notes which snapshot contents a run needs, so that deleting another run need not read every journal. */
export const indexContents: Projection = (db, { id }, event) => {
  const hashes = changesIn(event).flatMap(({ before, after }) => [before?.hash ?? [], after?.hash ?? []].flat());
  return hashes.length > 0 ? insertContents(db, id, hashes) : undefined;
};

/** Those of the given contents that no run needs. */
export async function unneeded(db: Database, hashes: string[]): Promise<string[]> {
  const rest = new Set(hashes);
  for (const batch of batchesOf(hashes, AT_ONCE)) {
    const needed = await db
      .withTables<HistoryTables>()
      .selectFrom('run_contents')
      .select('hash')
      .distinct()
      .where('hash', 'in', batch)
      .execute();
    for (const { hash } of needed) rest.delete(hash);
  }
  return [...rest];
}
