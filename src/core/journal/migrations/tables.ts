// Released migrations use these, so the statements that they make must never change.
import { type CreateTableBuilder, type SchemaModule, sql } from 'kysely';

export const KEY = 'text primary key';
export const TEXT = 'text not null';
export const INTEGER = 'integer not null';
export const FRACTION = 'double precision not null';
/** Its row is deleted with the run that it names. */
export const RUN_ID = 'text not null references runs (id) on delete cascade';
export const USER_NAME = 'text not null references users (name) on delete cascade';

/** `columns` has the SQL that defines each column. `key` is the primary key, where no column's SQL declares one. */
export function createTable(schema: SchemaModule, name: string, columns: Record<string, string>, key?: string[]) {
  let table: CreateTableBuilder<string, string> = schema.createTable(name);
  for (const [column, definition] of Object.entries(columns)) table = table.addColumn(column, sql.raw(definition));
  return (key ? table.addPrimaryKeyConstraint(`${name}_key`, key) : table).execute();
}
