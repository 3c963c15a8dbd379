// The built product as a child process, with a real Temporal, against the scripted model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { execa } from 'execa';
import { createClient } from '../../src/client/index.ts';
import { eventually, freePort, scratchFolder, writeFiles } from './helpers.ts';
import { startModel } from './model.ts';
import { createDatabase } from './postgres.js';

export const BIN = resolve('dist/cli/main.js');
export const API_KEY = 'sk-test-0123456789abcdef';
export const TOKEN = 'test-token-0123456789abcdef';

/** The environment, less whatever would send a test to a real service. */
export const cleanEnv = () => ({
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(ANTHROPIC|DOGGED|TEMPORAL|DATABASE|OTEL|FORCE)_|^(https?|all|no)_proxy$/i.test(name),
    ),
  ),
  ANTHROPIC_CONFIG_DIR: resolve('test/fixtures/no-profiles'),
});

/** Starts a scripted run. The result has the run's `id` and the model's `requests`. */
export async function beginRun(model, client, steps, { goal, ...request } = {}) {
  const script = model.script(steps, goal);
  const { id } = await client.call('runs.create', { ...request, goal: script.goal });
  return Object.assign(script, { id });
}

/** `files` fill the workspace and `homeFiles` the home; `settings` is dogged.yaml. In `env`, undefined unsets. */
export async function createApp({ files = {}, homeFiles = {}, settings, window, env: moreEnv = {} } = {}) {
  const root = scratchFolder();
  const [home, workspace] = [join(root, 'home'), join(root, 'workspace')];
  writeFiles(workspace, files);
  writeFiles(home, { ...homeFiles, ...(settings && { 'dogged.yaml': JSON.stringify(settings) }) });
  const model = await startModel({ window });
  const [port, temporalPort] = [await freePort(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const env = {
    ...cleanEnv(),
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: API_KEY,
    DOGGED_TOKEN: TOKEN,
    DOGGED_URL: url,
    DATABASE_URL: process.env.TEST_DATABASE === 'postgres' ? await createDatabase() : undefined,
    ...moreEnv,
  };
  const serveArgs = [
    'serve',
    '--home',
    home,
    '--workspace',
    workspace,
    '--port',
    String(port),
    '--temporal-port',
    String(temporalPort),
  ];
  const client = createClient({ url, token: TOKEN });
  let child;

  function signalTemporal(signal) {
    try {
      process.kill(Number(readFileSync(join(home, 'temporal.pid'), 'utf8')), signal);
    } catch (error) {
      if (!['ENOENT', 'ESRCH'].includes(error.code)) throw error;
    }
  }

  const app = {
    root,
    home,
    workspace,
    url,
    port,
    temporalPort,
    env,
    serveArgs,
    model,
    client,
    /** All that the server has printed. */
    output: '',
    /** Runs an operation by name. A refusal is thrown with its `status` and `code`. */
    call: (name, input = {}) => client.call(name, input),
    /** A raw request. A body that is not a string or bytes is sent as JSON. */
    async http(method, path, body, headers = {}) {
      const payload =
        body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
      const response = await fetch(url + path, {
        method,
        body: payload,
        headers: { authorization: `Bearer ${TOKEN}`, ...headers },
      });
      const text = await response.text();
      return { status: response.status, headers: response.headers, text, json: () => JSON.parse(text) };
    },
    cli: (args, options = {}) =>
      execa(process.execPath, [BIN, ...args], { env, extendEnv: false, cwd: root, reject: false, ...options }),
    temporal: async (...args) =>
      (
        await execa(process.env.TEST_TEMPORAL, [...args, '--address', `127.0.0.1:${temporalPort}`], {
          env,
          extendEnv: false,
        })
      ).stdout,

    write: (path, content) => writeFiles(workspace, { [path]: content }),
    read: (path, encoding = 'utf8') => readFileSync(join(workspace, path), encoding),
    has: (path) => existsSync(join(workspace, path)),

    begin: (steps, options) => beginRun(model, client, steps, options),
    /** Waits for a status, and returns the run. Any other ending fails at once, unless `patient`. */
    until: ({ id }, status, { patient = false, seconds } = {}) =>
      eventually(
        `a ${status} run`,
        async () => {
          const run = await app.call('runs.get', { id });
          if (run.status === status) return run;
          if (!patient && ['completed', 'failed', 'cancelled', 'paused'].includes(run.status)) {
            throw new Error(`Expected a ${status} run, and got ${JSON.stringify(run)} ${model.refusals.join('; ')}`);
          }
        },
        seconds,
      ),
    /** Runs a script to completion. The result also has the final run, as `final`. */
    async run(steps, request) {
      const run = await app.begin(steps, request);
      return Object.assign(run, { final: await app.until(run, 'completed') });
    },
    /** Waits until the run has this many open approvals, and returns them. */
    approvals: ({ id }, count = 1) =>
      eventually(`${count} approvals`, async () => {
        const { data } = await app.call('approvals.list', { runId: id });
        return data.length >= count && data;
      }),
    approve: ({ id }, more = {}) => app.call('approvals.decide', { id, decision: 'approve', ...more }),
    deny: ({ id }, reason) => app.call('approvals.decide', { id, decision: 'deny', reason }),
    /** All of a run's events, or those of one type. */
    async events({ id }, type) {
      const all = [];
      for (let after = 0; ; after = all.at(-1).seq) {
        const { data, next } = await app.call('runs.events', { id, after, limit: 1000 });
        all.push(...data);
        if (!next) return type ? all.filter((event) => event.type === type) : all;
      }
    },

    async start() {
      child = spawn(process.execPath, [BIN, ...serveArgs], { env, cwd: root, stdio: ['ignore', 'pipe', 'pipe'] });
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (app.output += chunk));
      await eventually('a healthy server', () => {
        if (child.exitCode !== null) throw new Error(`The server exited:\n${app.output}`);
        return fetch(`${url}/healthz`).then(
          ({ ok }) => ok,
          () => false,
        );
      });
    },
    /** Signals the server alone, and returns its exit code. */
    async signal(name) {
      if (child?.kill(name)) await once(child, 'exit');
      return child?.exitCode;
    },
    killTemporal: () => signalTemporal('SIGKILL'),
    /** Returns the way to let it go on. */
    freezeTemporal() {
      signalTemporal('SIGSTOP');
      return () => signalTemporal('SIGCONT');
    },
    /** Kills the server and its Temporal, as a power cut would. */
    async crash() {
      await app.signal('SIGKILL');
      app.killTemporal();
    },
    async stop() {
      await app.crash();
      model.stop();
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
      expect(model.refusals).toEqual([]);
    },
  };
  return app;
}

export async function startApp(options) {
  const app = await createApp(options);
  await app.start().catch(async (error) => {
    await app.stop();
    throw error;
  });
  return app;
}

/** One server for a whole test file. `options` may be a function, for what is only known once the file has begun. */
export function useApp(options) {
  let app;
  beforeAll(async () => {
    app = await startApp(typeof options === 'function' ? await options() : options);
  });
  afterAll(() => app?.stop());
  return new Proxy({}, { get: (_, key) => app?.[key] });
}
