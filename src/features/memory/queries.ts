import { batchesOf } from '../../core/journal/batches.ts';
import type { Database } from '../../core/journal/schema.ts';

/** What is kept about memories beside their files. It holds none of their text, and the shared scope is ''. */
export type MemoryTables = {
  memory_uses: { scope: string; id: string; print: string; used_at: string; strength: number };
  memory_vectors: { scope: string; print: string; model: string; vector: Buffer };
};

/** A memory's last use. It is matched by `id` after an edit, and by `print`, a content hash, after a rename. */
export interface Use {
  id: string;
  print: string;
  usedAt: string;
  strength: number;
}

export type MemoryRecords = ReturnType<typeof memoryRecords>;

export function memoryRecords(database: Database, ofScope: string | null) {
  const db = database.withTables<MemoryTables>();
  const scope = ofScope ?? '';
  const uses = db
    .selectFrom('memory_uses')
    .select(['id', 'print', 'used_at as usedAt', 'strength'])
    .where('scope', '=', scope);
  const vectors = db.selectFrom('memory_vectors').select('print').where('scope', '=', scope);

  async function inBatches<Item, Row>(items: Item[], query: (batch: Item[]) => { execute(): Promise<Row[]> }) {
    const rows: Row[] = [];
    for (const batch of batchesOf(items)) rows.push(...(await query(batch).execute()));
    return rows;
  }

  return {
    /** Those of the given memories, or all. */
    uses: (ids?: string[]): Promise<Use[]> =>
      ids ? inBatches(ids, (batch) => uses.where('id', 'in', batch)) : uses.execute(),
    /** A later use that is already stored stays. */
    async saveUses(all: Use[]): Promise<void> {
      await inBatches(all, (batch) =>
        db
          .insertInto('memory_uses')
          .values(batch.map(({ id, print, usedAt, strength }) => ({ scope, id, print, used_at: usedAt, strength })))
          .onConflict((conflict) =>
            conflict
              .columns(['scope', 'id'])
              .doUpdateSet(({ ref }) => ({
                print: ref('excluded.print'),
                used_at: ref('excluded.used_at'),
                strength: ref('excluded.strength'),
              }))
              .whereRef('memory_uses.used_at', '<=', 'excluded.used_at'),
          ),
      );
    },
    async dropUses(ids: string[]): Promise<void> {
      await inBatches(ids, (batch) => db.deleteFrom('memory_uses').where('scope', '=', scope).where('id', 'in', batch));
    },
    vectors: (model: string, prints: string[]): Promise<{ print: string; vector: Buffer }[]> =>
      inBatches(prints, (batch) => vectors.select('vector').where('model', '=', model).where('print', 'in', batch)),
    async saveVectors(model: string, all: { print: string; vector: Buffer }[]): Promise<void> {
      await inBatches(all, (batch) =>
        db
          .insertInto('memory_vectors')
          .values(batch.map((row) => ({ scope, model, ...row })))
          .onConflict((conflict) => conflict.doNothing()),
      );
    },
    /** Deletes all vectors except those with these content hashes. */
    async keepVectors(prints: Set<string>): Promise<void> {
      const stale = (await vectors.execute()).map(({ print }) => print).filter((print) => !prints.has(print));
      await inBatches(stale, (batch) =>
        db.deleteFrom('memory_vectors').where('scope', '=', scope).where('print', 'in', batch),
      );
    },
  };
}
