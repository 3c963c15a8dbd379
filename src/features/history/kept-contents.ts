import { batchesOf } from '../../core/journal/batches.ts';
import type { Database, Projection } from '../../core/journal/schema.ts';
import type { RunEvent } from '../../core/run/events.ts';
import type { FileChange } from '../../core/run/results.ts';
import { withHistory } from './tables.ts';
import { preparedChanges } from './undo-rules.ts';

function changesIn({ type, data }: RunEvent): FileChange[] {
  if (type === 'tool.prepared') return preparedChanges(data);
  return 'changes' in data ? (data.changes ?? []) : [];
}

async function insertContents(db: Database, run_id: string, hashes: string[]): Promise<void> {
  for (const batch of batchesOf(hashes)) {
    await withHistory(db)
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
  const named = withHistory(db).selectFrom('run_contents').select('hash').distinct();
  for (const batch of batchesOf(hashes)) {
    const needed = await named.where('hash', 'in', batch).execute();
    for (const { hash } of needed) rest.delete(hash);
  }
  return [...rest];
}
