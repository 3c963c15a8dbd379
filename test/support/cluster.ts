// Dogged as several processes that share a home, a workspace, a store and a Temporal.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pino } from 'pino';
import { createClient } from '../../src/client/index.ts';
import { startEmbeddedTemporal } from '../../src/server/temporal/embedded.ts';
import { BIN, createApp, TOKEN } from './app.ts';
import { eventually, freePort } from './helpers.ts';
import { createDatabase, startPostgres } from './postgres.js';

export const isHealthy = (url) =>
  fetch(`${url}/healthz`).then(
    ({ ok }) => ok,
    () => false,
  );

/** One more `dogged` process on an app's folders. It answers /healthz at `url`. */
export function member(app, args, port) {
  const url = `http://127.0.0.1:${port}`;
  const offsetFile = join(app.root, `clock-offset-${port}`);
  let child;
  const self = {
    url,
    client: createClient({ url, token: TOKEN }),
    output: '',
    launch() {
      const folders = ['--home', app.home, '--workspace', app.workspace, '--temporal-port', app.temporalPort];
      const program = ['--import', resolve('test/support/skewed-clock.mjs'), BIN];
      const env = { ...app.env, CLOCK_OFFSET_FILE: offsetFile };
      child = spawn(process.execPath, [...program, ...args, ...folders].map(String), { env, cwd: app.root });
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (self.output += chunk));
    },
    ready: () =>
      eventually(
        `dogged ${args[0]}`,
        () => {
          if (child.exitCode !== null) throw new Error(`dogged ${args[0]} exited:\n${self.output}`);
          return isHealthy(url);
        },
        180,
      ),
    start() {
      self.launch();
      return self.ready();
    },
    /** Returns the way to let it go on. */
    freeze() {
      child.kill('SIGSTOP');
      return () => child.kill('SIGCONT');
    },
    /** Sets its clock wrong by this much, until it is next started. */
    skewClock(ms) {
      writeFileSync(offsetFile, String(ms));
      child.kill('SIGUSR2');
    },
    /** Returns the exit code. */
    async kill(signal = 'SIGKILL') {
      if (child?.kill(signal)) await once(child, 'exit');
      return child?.exitCode;
    },
  };
  return self;
}

export const apiOf = (app, port = app.port) => member(app, ['serve', '--no-worker', '--port', port], port);

export async function workerOf(app) {
  const port = await freePort();
  return member(app, ['worker', '--health-port', port], port);
}

/** PostgreSQL, Temporal, two APIs and two workers, all started at once. The app's helpers talk to the first API. */
export async function startCluster(options = {}) {
  const postgres = await startPostgres();
  const app = await createApp({ ...options, env: { DATABASE_URL: await createDatabase(postgres.url) } });
  const log = pino({ enabled: false });
  const temporal = await startEmbeddedTemporal({
    home: app.home,
    port: app.temporalPort,
    env: process.env,
    log,
    say() {},
  });
  app.env.TEMPORAL_ADDRESS = `127.0.0.1:${app.temporalPort}`;
  const apis = [apiOf(app), apiOf(app, await freePort())];
  const workers = [await workerOf(app), await workerOf(app)];
  const members = [...apis, ...workers];

  async function stop() {
    await Promise.all([...members.map((each) => each.kill()), temporal.stop(), postgres.stop()]);
    await app.stop();
  }
  await Promise.all(members.map((each) => each.start())).catch(async (error) => {
    await stop();
    throw error;
  });
  return { app, postgres, apis, workers, members, stop };
}
