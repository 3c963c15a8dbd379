import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { codeOf, Problem } from '../domain/problem.ts';
import type { Backend } from './backend.ts';
import { StoreUnavailable } from './errors.ts';
import { migrate } from './migrations/index.ts';
import type { Tables } from './schema.ts';
import { type Channel, shareFeed, shareLocks } from './shared.ts';

const CONNECTIONS = 10;
const PING_MS = 1000;
/** How long a process may be silent, such as when its machine is lost, before the server takes its locks away. */
const SILENCE_MS = 30_000;

/** By SQLSTATE: a lost connection, a standby, a deadlock, no disk or memory, a shutdown, an I/O error. */
const PASSING = /^(08|25006|25P03|40|53|57|58)/;
const NUL_IN_TEXT = '22021';

/** What is not the server's own word comes from the network. */
const willPass = (error: unknown): boolean => !(error instanceof pg.DatabaseError) || PASSING.test(error.code ?? '');

function explain(error: unknown): never {
  if (willPass(error)) throw new StoreUnavailable(error);
  if (codeOf(error) === NUL_IN_TEXT)
    throw new Problem('invalid_input', 'A name or a filter may not hold a NUL character.');
  throw error;
}

function createPool(config: pg.PoolConfig): pg.Pool {
  const pool = new pg.Pool({ application_name: 'dogged', connectionTimeoutMillis: 5000, keepAlive: true, ...config });
  // A lost connection fails the next query on it. As an event that nobody hears, it would end the process.
  const ignore = (): void => {};
  return pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
}

/** The pool as Kysely uses it, with each error told apart by whether it will pass. */
function explaining(pool: pg.Pool): PostgresPool {
  const connect = async (): Promise<PostgresPoolClient> => {
    const client = await pool.connect().catch((cause) => Promise.reject(new StoreUnavailable(cause)));
    let broken = false;
    const query = (sql: string, parameters: unknown[]): Promise<unknown> =>
      client.query(sql, parameters).catch((error) => {
        broken ||= willPass(error);
        return explain(error);
      });
    return { query, release: () => client.release(broken) } as PostgresPoolClient;
  };
  return { connect, end: () => pool.end() };
}

/** One connection of its own listens, notifies and holds all advisory locks. The next query replaces a lost one. */
async function openChannel(connectionString: string): Promise<Channel & Pick<Backend, 'close'>> {
  const listeners: ((message: string) => void)[] = [];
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
  const ask = async (sql: string, ...parameters: unknown[]): Promise<pg.QueryResultRow | undefined> =>
    (await session.query(sql, parameters).catch(explain)).rows[0];

  await ask('select 1');
  const timer = setInterval(() => ask('select 1').catch(() => {}), PING_MS);
  return {
    send: (messages) => ask(`select pg_notify('dogged', message) from unnest($1::text[]) as message`, messages),
    listen: (listener) => void listeners.push(listener),
    tryLock: async (name) => (await ask('select pg_try_advisory_lock(hashtextextended($1, 0)) as taken', name))?.taken,
    unlock: (name) => ask('select pg_advisory_unlock(hashtextextended($1, 0))', name),
    close() {
      clearInterval(timer);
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

/** The database as it is, with no migration. */
export async function connectPostgres(connectionString: string): Promise<Pick<Backend, 'db' | 'close'>> {
  const pool = createPool({
    connectionString,
    max: CONNECTIONS,
    // A server that vanishes without a word, as in a failover, must not hold a run for ever.
    query_timeout: 10 * SILENCE_MS,
    idle_in_transaction_session_timeout: SILENCE_MS,
  });
  await assertSuitable(pool).catch(async (error) => {
    await pool.end();
    throw error;
  });
  return {
    db: new Kysely<Tables>({ dialect: new PostgresDialect({ pool: explaining(pool) }) }),
    close: () => pool.end(),
  };
}

export async function openPostgres(connectionString: string): Promise<Backend> {
  const { db, close } = await connectPostgres(connectionString);
  try {
    await migrate(db, { bytes: 'bytea' });
    const channel = await openChannel(connectionString);
    return {
      db,
      shared: true,
      transact: (work) => db.transaction().execute(work),
      feed: shareFeed(channel),
      locks: shareLocks(channel),
      close: () => channel.close().finally(close),
    };
  } catch (error) {
    await close();
    throw error;
  }
}
