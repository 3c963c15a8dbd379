import type { Migration } from 'kysely';
import type { ColumnTypes } from '../../core/journal/migrations/index.ts';
import { createTable, FRACTION, TEXT } from '../../core/journal/migrations/tables.ts';

export const migration = ({ bytes }: ColumnTypes): Migration => ({
  async up({ schema }) {
    const use = { scope: TEXT, id: TEXT, print: TEXT, used_at: TEXT, strength: FRACTION };
    await createTable(schema, 'memory_uses', use, ['scope', 'id']);

    const vector = { scope: TEXT, print: TEXT, model: TEXT, vector: `${bytes} not null` };
    await createTable(schema, 'memory_vectors', vector, ['scope', 'print', 'model']);
  },
});
