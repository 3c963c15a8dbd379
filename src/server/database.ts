import { join } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { Backend } from '../core/journal/backend.ts';
import { createStore, type Store } from '../core/journal/index.ts';
import { openSqlite } from '../core/journal/sqlite.ts';
import { codeOf, messageOf, Problem } from '../core/run/problem.ts';
import type { Redactor } from '../core/run/text.ts';
import { features } from '../features/index.ts';

/** Where the store is. `name` has no password, and is for messages. */
export type DatabasePlace = { name: string } & (
  | { kind: 'sqlite'; file: string; shared: boolean }
  | { kind: 'postgres'; url: string; passwords: string[] }
);

/** PostgreSQL where DATABASE_URL is set, and otherwise SQLite in the home. */
export function locateDatabase(home: string, env: NodeJS.ProcessEnv, { shared = false } = {}): DatabasePlace {
  const url = env.DATABASE_URL?.trim();
  const file = join(home, 'dogged.db');
  if (!url) return { kind: 'sqlite', name: file, file, shared };

  // An address through a socket may have a user and no host, which is not a URL by the standard.
  const parsed = URL.parse(url) ?? URL.parse(url.replace('@/', '@localhost/'));
  if (!parsed || !/^postgres(ql)?:\/\//.test(url)) {
    throw new Problem('bad_database_url', 'DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE.', {
      hint: 'Percent-encode any of / ? # in the password.',
    });
  }
  const { host, pathname, password, searchParams } = parsed;
  const passwords = [password, percentDecode(password), searchParams.get('password') ?? '', env.PGPASSWORD ?? ''];
  return { kind: 'postgres', name: `PostgreSQL at ${host}${pathname}`, url, passwords };
}

/** Turns whatever goes wrong with a command's use of the store into one line that says which store it is. */
export function explainingFailure<Result>({ name }: DatabasePlace, work: () => Promise<Result>): Promise<Result> {
  return work().catch((error) => {
    if (error instanceof Problem) throw error;
    throw new Problem('bad_database', `The store (${name}) cannot be used: ${messageOf(error) || codeOf(error)}.`);
  });
}

export function openDatabase(place: DatabasePlace): Promise<Backend> {
  const migrations = Object.assign({}, ...features.map((feature) => feature.migrations));
  return explainingFailure(place, async () => {
    if (place.kind === 'sqlite') return openSqlite(place.file, migrations, place);
    const { openPostgres } = await import('../core/journal/postgres.ts');
    return openPostgres(place.url, migrations);
  });
}

export function storeOn(backend: Backend, redact: Redactor): Store {
  const projections = features.flatMap((feature) => feature.projections ?? []);
  return createStore(backend, redact, projections);
}
