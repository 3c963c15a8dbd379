import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient, sql } from 'kysely';
import pLimit from 'p-limit';
import pg from 'pg';
import { codeOf, Problem } from '../run/problem.ts';
import type { Backend } from './backend.ts';
import { StoreUnavailable } from './errors.ts';
import { type Migrations, migrate } from './migrations/index.ts';
import type { Tables } from './schema.ts';
import { type Channel, shareFeed, shareLocks } from './shared.ts';
import { type SilenceWatch, watchSilence } from './silence.ts';

const CONNECTIONS = 10;
/** A row is locked for this long only by a process that has stalled in a transaction. */
const ROW_PATIENCE_MS = 4000;
/** How long a process may be silent, such as when its machine is lost, before the server takes its locks away. */
const SILENCE_MS = 30_000;

/** By SQLSTATE: a lost connection, a standby, a deadlock, a locked row, no disk or memory, a shutdown, an I/O error. */
const TRANSIENT = /^(08|25006|25P03|40|53|55P03|57|58)/;
const NUL_IN_TEXT = '22021';

/** An error that the server did not send is a network error, and so transient. */
const isTransient = (error: unknown): boolean =>
  !(error instanceof pg.DatabaseError) || TRANSIENT.test(error.code ?? '');

function explain(error: unknown): never {
  if (error instanceof StoreUnavailable) throw error;
  if (isTransient(error)) throw new StoreUnavailable(error);
  if (codeOf(error) === NUL_IN_TEXT)
    throw new Problem('invalid_input', 'A name or a filter may not hold a NUL character.');
  throw error;
}

function createPool(config: pg.PoolConfig): pg.Pool {
  const pool = new pg.Pool({ application_name: 'dogged', connectionTimeoutMillis: 5000, keepAlive: true, ...config });
  // A lost connection fails its next query anyway. An `error` event with no listener would end the process.
  const ignore = (): void => {};
  return pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
}

type Guard = SilenceWatch['guard'];

/** Adapts the pool to Kysely, and turns transient errors into `StoreUnavailable`. */
function databaseOn(pool: pg.Pool, guard: Guard): Pick<Backend, 'db' | 'close'> {
  const take = (): Promise<pg.PoolClient> =>
    pool.connect().catch((cause) => Promise.reject(new StoreUnavailable(cause)));
  const connect = async (): Promise<PostgresPoolClient> => {
    const client = await guard(take, (late) => late.release());
    // A broken connection is closed, which ends its transaction. A rollback could only wait behind the failed query.
    let failure: unknown;
    const query = async (text: string, parameters: unknown[]): Promise<unknown> => {
      if (failure) explain(failure);
      return guard(() => client.query(text, parameters)).catch((error) => {
        if (isTransient(error)) failure = error;
        return explain(error);
      });
    };
    return { query, release: () => client.release(!!failure) } as PostgresPoolClient;
  };
  const close = (): Promise<void> => pool.end();
  const dialect = new PostgresDialect({ pool: { connect, end: close } satisfies PostgresPool });
  return { db: new Kysely<Tables>({ dialect }), close };
}

/**
 * One dedicated connection listens, notifies, holds all advisory locks and pings the server. If the connection is lost,
 * the next query opens a new one.
 */
async function openChannel(connectionString: string): Promise<Channel & Pick<Backend, 'close'> & { guard: Guard }> {
  const listeners: ((message: string) => void)[] = [];
  const outageListeners: (() => void)[] = [];
  const session = createPool({
    connectionString,
    max: 1,
    idleTimeoutMillis: 0,
    query_timeout: SILENCE_MS / 3,
    async onConnect(client) {
      client.on('notification', ({ payload = '' }) => listeners.forEach((listener) => listener(payload)));
      await client.query(`listen dogged; set idle_session_timeout = ${SILENCE_MS}`);
    },
  });
  // The pool's own queue times out, and an unlock that timed out would leave its lock held for good.
  const inTurn = pLimit(1);
  const ask = async (text: string, ...parameters: unknown[]): Promise<pg.QueryResultRow | undefined> =>
    (await inTurn(() => session.query(text, parameters)).catch(explain)).rows[0];
  const lock = async (name: string): Promise<boolean> =>
    (await ask('select pg_try_advisory_lock(hashtextextended($1, 0)) as taken', name))?.taken;
  const unlock = (name: string): Promise<unknown> =>
    ask('select pg_advisory_unlock(hashtextextended($1, 0))', name).catch(() => {});

  await ask('select 1');
  const { guard, stop } = watchSilence(
    () => ask('select 1'),
    () => outageListeners.forEach((listener) => listener()),
  );
  return {
    guard,
    send: (messages) => ask(`select pg_notify('dogged', message) from unnest($1::text[]) as message`, messages),
    listen: (listener) => void listeners.push(listener),
    onOutage: (listener) => void outageListeners.push(listener),
    tryLock: (name) =>
      guard(
        () => lock(name),
        (taken) => taken && unlock(name),
      ),
    // The unlock is not awaited, because this process's next request for the lock is queued behind it.
    unlock: async (name) => void unlock(name),
    close() {
      stop();
      return session.end();
    },
  };
}

async function assertSuitable(pool: pg.Pool): Promise<void> {
  const { rows } = await pool.query(
    `select current_setting('server_version_num')::int / 10000 as version, current_setting('server_encoding') as encoding`,
  );
  const [{ version, encoding }] = rows;
  if (version < 14 || encoding !== 'UTF8')
    throw new Error(`it is PostgreSQL ${version} in ${encoding}, and Dogged needs 14 or later in UTF8`);
}

/** A connection with no query or lock timeouts, for migrations and backups, which may take any time. */
export async function connectPostgres(connectionString: string): Promise<Pick<Backend, 'db' | 'close'>> {
  const pool = createPool({ connectionString, idle_in_transaction_session_timeout: SILENCE_MS });
  await assertSuitable(pool).catch(async (error) => {
    await pool.end();
    throw error;
  });
  return databaseOn(pool, (ask) => ask());
}

export async function openPostgres(connectionString: string, migrations: Migrations): Promise<Backend> {
  const unhurried = await connectPostgres(connectionString);
  await migrate(unhurried.db, { bytes: 'bytea' }, migrations).finally(unhurried.close);

  const channel = await openChannel(connectionString);
  const pool = createPool({
    connectionString,
    max: CONNECTIONS,
    // One connection that goes dead while the server answers on others must not hold a run for ever.
    query_timeout: 10 * SILENCE_MS,
    idle_in_transaction_session_timeout: SILENCE_MS,
    lock_timeout: ROW_PATIENCE_MS,
  });
  const { db, close } = databaseOn(pool, channel.guard);
  return {
    db,
    shared: true,
    clock: sql<number>`extract(epoch from clock_timestamp()) * 1000`,
    transact: (work) => db.transaction().execute(work),
    feed: shareFeed(channel),
    locks: shareLocks(channel),
    close: () => channel.close().finally(close),
  };
}
