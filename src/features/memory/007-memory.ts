import type { Migration } from 'kysely';
import type { ColumnTypes } from '../../core/journal/migrations/index.ts';

export const migration = ({ bytes }: ColumnTypes): Migration => ({
  async up({ schema }) {
    await schema
      .createTable('memory_uses')
      .addColumn('scope', 'text', (column) => column.notNull())
      .addColumn('id', 'text', (column) => column.notNull())
      .addColumn('print', 'text', (column) => column.notNull())
      .addColumn('used_at', 'text', (column) => column.notNull())
      .addColumn('strength', 'double precision', (column) => column.notNull())
      .addPrimaryKeyConstraint('memory_uses_key', ['scope', 'id'])
      .execute();

    await schema
      .createTable('memory_vectors')
      .addColumn('scope', 'text', (column) => column.notNull())
      .addColumn('print', 'text', (column) => column.notNull())
      .addColumn('model', 'text', (column) => column.notNull())
      .addColumn('vector', bytes, (column) => column.notNull())
      .addPrimaryKeyConstraint('memory_vectors_key', ['scope', 'print', 'model'])
      .execute();
  },
});
