// Moves a whole store between SQLite and PostgreSQL. It knows no table by name, so a new one is never left out.

import { type Kysely, sql } from 'kysely';
import type { Database } from '../../core/journal/schema.ts';
import { Problem } from '../../core/run/problem.ts';
import { openDatabase } from '../database.ts';

type Row = Record<string, unknown>;

/** Few, because one row may be an attachment of several megabytes. */
const BATCH = 100;

const untyped = (db: Database) => db as unknown as Kysely<Record<string, Row>>;

/** In order of creation, so each table comes after the tables that it refers to. */
async function tablesOf(sqlite: Database): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`
    select name from sqlite_schema where type = 'table' and name not like 'kysely%' and name not like 'sqlite%' order by rowid
  `.execute(sqlite);
  return rows.map(({ name }) => name);
}

async function formatOf(db: Database): Promise<string> {
  const migrations = await untyped(db).selectFrom('kysely_migration').select('name').execute();
  const names = migrations.map(({ name }) => String(name));
  return names.sort().join();
}

async function* batchesFromPostgres(transaction: Database, table: string): AsyncGenerator<Row[]> {
  await sql`declare batches cursor for select * from ${sql.table(table)}`.execute(transaction);
  for (;;) {
    const { rows } = await sql<Row>`fetch ${sql.lit(BATCH)} from batches`.execute(transaction);
    if (rows.length === 0) break;
    yield rows;
  }
  await sql`close batches`.execute(transaction);
}

async function* batchesFromSqlite(db: Database, table: string): AsyncGenerator<Row[]> {
  const batch: Row[] = [];
  for await (const row of untyped(db).selectFrom(table).selectAll().stream()) {
    if (batch.push(row) === BATCH) yield batch.splice(0);
  }
  if (batch.length > 0) yield batch;
}

function replaceRows(
  target: Database,
  tables: string[],
  batchesOf: (table: string) => AsyncIterable<Row[]>,
): Promise<void> {
  return untyped(target)
    .transaction()
    .execute(async (transaction) => {
      for (const table of tables) {
        await transaction.deleteFrom(table).execute();
        for await (const rows of batchesOf(table)) await transaction.insertInto(table).values(rows).execute();
      }
    });
}

/** Copies PostgreSQL as it is at one moment, while others go on writing, into a new SQLite store. */
export function copyFromPostgres(postgres: Database, sqlite: Database): Promise<void> {
  return postgres
    .transaction()
    .setIsolationLevel('repeatable read')
    .setAccessMode('read only')
    .execute(async (moment) => {
      if ((await formatOf(moment)) !== (await formatOf(sqlite)))
        throw new Problem('other_version', 'Back the database up with the version of Dogged that serves it.');
      await replaceRows(sqlite, await tablesOf(sqlite), (table) => batchesFromPostgres(moment, table));
    });
}

async function rowsIn(db: Database, table: string): Promise<number> {
  const { rows } = await sql<{ count: unknown }>`select count(*) as count from ${sql.table(table)}`.execute(db);
  return Number(rows[0]?.count);
}

/** Copies a SQLite store, in one transaction, into a PostgreSQL store that is still unused. */
export async function copyToPostgres(sqlite: Database, postgres: Database): Promise<void> {
  const tables = await tablesOf(sqlite);
  const { db: unused, close } = await openDatabase({ kind: 'sqlite', name: 'memory', file: ':memory:', shared: false });
  try {
    for (const table of tables) {
      if ((await rowsIn(postgres, table)) > (await rowsIn(unused, table)))
        throw new Problem('not_empty', `The database already has ${table}. Restore into an empty one.`);
    }
  } finally {
    await close();
  }
  await replaceRows(postgres, tables, (table) => batchesFromSqlite(sqlite, table));
}
