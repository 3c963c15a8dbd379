// A real PostgreSQL server of the tests' own, on loopback.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import pg from 'pg';

export const DATABASE_PASSWORD = 'pg/password-0123456789';

const DEBIAN = '/usr/lib/postgresql';
const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).toSorted((a, b) => b - a) : [];
const folders = [...versions.map((version) => join(DEBIAN, version, 'bin')), ...process.env.PATH.split(delimiter)];
const programs = folders.find((folder) => existsSync(join(folder, 'initdb')));

export const hasPostgres = programs !== undefined;

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const idOf = (flag) => Number(execFileSync('id', [flag, 'postgres']));
  return { uid: idOf('-u'), gid: idOf('-g') };
}

/** Below the range that the system hands out by itself, so that the port is still free after a kill. */
async function claimPort() {
  for (;;) {
    const port = 5500 + Math.floor(Math.random() * 1500);
    const probe = createServer().listen(port, '127.0.0.1');
    if (await once(probe, 'listening').catch(() => false)) return once(probe.close(), 'close').then(() => port);
  }
}

export async function query(url, sql, parameters) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return (await client.query(sql, parameters).finally(() => client.end())).rows;
}

/** Makes an empty database, by default on the server that the suite shares, and returns its address. */
export async function createDatabase(server = process.env.TEST_POSTGRES) {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await query(`${server}/postgres`, `create database ${name}`);
  return `${server}/${name}`;
}

export async function startPostgres() {
  const root = mkdtempSync(join(tmpdir(), 'dogged-postgres-'));
  const as = { ...account(), cwd: root };
  if (as.uid) chownSync(root, as.uid, as.gid);
  writeFileSync(join(root, 'password'), DATABASE_PASSWORD);
  // A locale such as most servers have, whose order of text differs from SQLite's.
  const locale = '--encoding UTF8 --locale C --locale-provider icu --icu-locale en-US';
  const setup = `-D data --no-sync --username dogged --pwfile password --auth scram-sha-256 ${locale}`;
  await execa(join(programs, 'initdb'), setup.split(' '), as);

  const port = await claimPort();
  const url = `postgres://dogged:${encodeURIComponent(DATABASE_PASSWORD)}@127.0.0.1:${port}`;
  const settings = `-D data -p ${port} -h 127.0.0.1 -k ${root} -c max_connections=300`.split(' ');
  const isRunning = () => child?.exitCode === null && child.signalCode === null;
  const answers = () => query(`${url}/postgres`, 'select 1').catch(() => false);
  let child;

  const server = {
    url,
    async start() {
      // After a kill, a start is refused until the old server's children have noticed and gone.
      for (const deadline = Date.now() + 60_000; !isRunning() || !(await answers()); await sleep(100)) {
        if (Date.now() > deadline) throw new Error('PostgreSQL did not start.');
        if (!isRunning()) child = spawn(join(programs, 'postgres'), settings, { ...as, stdio: 'ignore' });
      }
    },
    async kill(signal = 'SIGKILL') {
      if (child.kill(signal)) await once(child, 'exit');
    },
    /** Stops the server and each of its backends where they stand. Returns the way to let them go on. */
    async freeze() {
      child.kill('SIGSTOP');
      const backends = execFileSync('pgrep', ['-P', String(child.pid)], { encoding: 'utf8' }).match(/\d+/g);
      const signalAll = (signal) => execa('kill', [signal, ...backends, String(child.pid)], { reject: false });
      await signalAll('-STOP');
      return () => signalAll('-CONT');
    },
    async stop() {
      await server.kill('SIGQUIT');
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  await server.start();
  return server;
}
