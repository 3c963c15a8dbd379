import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, writeFileSync } from 'node:fs';
import { mkdir, readFile, rename } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { execa } from 'execa';
import type { Core } from '../../core/core.ts';
import { Problem } from '../../core/run/problem.ts';
import { SEARCH_ATTRIBUTES } from '../../core/temporal/search-attributes.ts';
import { writeAtomically } from '../../core/workspace/atomic.ts';
import { ifMissing } from '../../core/workspace/paths.ts';
import { runUtility } from '../../core/workspace/programs.ts';
import { assertPortFree } from '../ports.ts';
import { findTemporal } from './binary.ts';
import { DIRECT } from './route.ts';

export const LOOPBACK = '127.0.0.1';
const RETENTION_SECONDS = 30 * 86_400;
const START_PATIENCE_MS = 60_000;
/** Given every core, Go's idle threads spin on those that Dogged needs. */
const CORES = Math.ceil(availableParallelism() / 2);

const TUNING = [
  // By default the server polls its own queue 20 times a second, which adds 200 ms to a turn.
  'history.transferProcessorMaxPollRPS=10000',
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  'matching.enableFairness=true',
  'system.enableActivityEagerExecution=true',
  // By default it caches 128,000 workflows, though most of them only wait.
  'history.hostLevelCacheMaxSize=2000',
];

/** `port` is Temporal's own. */
export type EmbeddingOptions = Pick<Core, 'home' | 'env' | 'log' | 'say'> & { port: number };

function serverArguments(database: string, port: number): string[] {
  return [
    ...`server start-dev --ip ${LOOPBACK} --port ${port} --log-level error`.split(' '),
    `--db-filename=${database}`,
    ...['journal_mode=WAL', 'synchronous=FULL'].flatMap((pragma) => ['--sqlite-pragma', pragma]),
    ...TUNING.flatMap((value) => ['--dynamic-config-value', value]),
    ...Object.values(SEARCH_ATTRIBUTES).flatMap(({ name }) => ['--search-attribute', `${name}=Keyword`]),
  ];
}

async function commandLineOf(pid: number): Promise<string> {
  if (process.platform === 'linux') return readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '');
  return (await runUtility('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { reject: false })).stdout;
}

export async function isServerRunningIn(home: string): Promise<boolean> {
  const pid = Number(await readFile(join(home, 'temporal.pid'), 'utf8').catch(ifMissing));
  return pid > 0 && (await commandLineOf(pid)).includes(join(home, 'temporal', 'temporal.db'));
}

/** A server that outlived a crash is killed, not adopted: it would hand tasks to the dead worker until they time out. */
async function killOrphan(home: string, pidFile: string): Promise<void> {
  if (!(await isServerRunningIn(home))) return;
  process.kill(Number(await readFile(pidFile, 'utf8')), 'SIGKILL');
  while (await isServerRunningIn(home)) await sleep(20);
  // The sockets close a moment after the process's command line disappears.
  await sleep(100);
}

async function awaitReady(address: string, server: ChildProcess, logFile: string): Promise<Connection> {
  const deadline = performance.now() + START_PATIENCE_MS;
  while (server.exitCode === null && server.signalCode === null && performance.now() < deadline) {
    // A new connection each time: one that has failed waits a second or more before it tries again.
    const connection = Connection.lazy({ address, interceptors: [], channelArgs: DIRECT });
    try {
      await connection.withDeadline(Date.now() + 2000, () =>
        connection.workflowService.describeNamespace({ namespace: 'default' }),
      );
      return connection;
    } catch {
      await connection.close();
      await sleep(50);
    }
  }
  throw new Problem('temporal_failed', `The embedded Temporal server did not start. See ${logFile}.`);
}

/** Runs the Temporal CLI's server as a child on loopback, and restarts it if it dies. Needs the home's lock. */
export async function startEmbeddedTemporal({ home, port, env, log, say }: EmbeddingOptions) {
  const folder = join(home, 'temporal');
  const [database, versionFile] = [join(folder, 'temporal.db'), join(folder, 'version')];
  const [pidFile, logFile] = [join(home, 'temporal.pid'), join(home, 'temporal.log')];
  const address = `${LOOPBACK}:${port}`;

  await killOrphan(home, pidFile);
  const advice = 'Choose another --temporal-port, or set TEMPORAL_ADDRESS to use a Temporal that is running.';
  await assertPortFree(LOOPBACK, port, advice);
  await assertPortFree(LOOPBACK, port + 1000, 'Temporal UI needs it: choose another --temporal-port.');
  const binary = await findTemporal(env, say);
  const childEnv = { PATH: env.PATH, HOME: home, GOMAXPROCS: String(CORES), TEMPORAL_VERSION_CHECK_DISABLED: '1' };

  // The server cannot migrate or repair its database, so an old one is set aside. The journal restores the runs.
  const { stdout: version } = await execa(binary, ['--version'], { env: childEnv, extendEnv: false });
  const isNew = !existsSync(database) || (await readFile(versionFile, 'utf8').catch(ifMissing)) !== version;
  if (isNew && existsSync(database)) await rename(folder, `${folder}-set-aside-${Date.now()}`);
  await mkdir(folder, { recursive: true });

  let stopping = false;
  function launch(): ChildProcess {
    const output = openSync(logFile, 'w');
    // In a group of its own, so that Ctrl-C lets the worker finish before the server goes.
    const child = spawn(binary, serverArguments(database, port), {
      env: childEnv,
      stdio: ['ignore', output, output],
      detached: true,
    });
    writeFileSync(pidFile, String(child.pid));
    closeSync(output);
    return child;
  }
  function keepAlive(): void {
    server.once('exit', async () => {
      if (!stopping) await sleep(300);
      if (stopping) return;
      log.warn('The embedded Temporal server died, and is being started again.');
      server = launch();
      keepAlive();
    });
  }
  async function stop(): Promise<void> {
    stopping = true;
    // SIGKILL is safe, since every acknowledged write is on disk. A graceful stop would only wait for long polls.
    if (server.kill('SIGKILL')) await once(server, 'exit');
  }

  let server = launch();
  try {
    const connection = await awaitReady(address, server, logFile);
    if (isNew) {
      const config = { workflowExecutionRetentionTtl: { seconds: RETENTION_SECONDS as never } };
      await connection.workflowService.updateNamespace({ namespace: 'default', config });
      await writeAtomically(versionFile, version);
    }
    await connection.close();
  } catch (error) {
    await stop();
    throw error;
  }
  keepAlive();
  return { uiUrl: `http://${LOOPBACK}:${port + 1000}`, stop };
}
