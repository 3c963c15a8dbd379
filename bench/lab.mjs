// The built product with default settings, a workspace of a thousand 4 KB files, and the timing model.
import { fork, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '../dist/client/index.js';

export const BIN = resolve('dist/cli/main.js');
const TOKEN = 'bench-token-0123456789abcdef';
const PORT = Number(process.env.BENCH_PORT ?? 14_100);

export const now = () => performance.timeOrigin + performance.now();
export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export async function until(check, everyMs = 20) {
  for (const deadline = Date.now() + 900_000; Date.now() < deadline; await sleep(everyMs)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error('Gave up waiting.');
}

/** The median time of `work`, in milliseconds. */
export async function timed(work, repeats = 1) {
  const spans = [];
  for (let index = 0; index < repeats; index += 1) {
    const began = now();
    await work(index);
    spans.push(now() - began);
  }
  return median(spans);
}

/** From /proc, so Linux only. */
export function footprintOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return { cpuMs: (Number(fields[11]) + Number(fields[12])) * 10, megabytes: (Number(fields[21]) * 4096) / 2 ** 20 };
}

/** `program` takes the options of `dogged serve`. */
export async function withLab({ files = {}, settings, program = BIN } = {}, measure) {
  const root = mkdtempSync(join(tmpdir(), 'dogged-bench-'));
  const [home, workspace] = [join(root, 'home'), join(root, 'workspace')];
  for (const folder of [home, join(workspace, 'data'), join(workspace, 'agents')])
    mkdirSync(folder, { recursive: true });
  const page = () => randomBytes(2016).toString('hex').replace(/.{63}/g, '$&\n');
  const data = Object.fromEntries(times(1000, (index) => [`data/${index}.txt`, page()]));
  for (const [path, content] of Object.entries({ ...data, ...files })) writeFileSync(join(workspace, path), content);
  if (settings) writeFileSync(join(home, 'dogged.yaml'), JSON.stringify(settings));

  const model = fork(new URL('model.mjs', import.meta.url), { execArgv: [] });
  const [modelPort] = await once(model, 'message');
  const url = `http://127.0.0.1:${PORT}`;
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(ANTHROPIC|DOGGED|TEMPORAL|DATABASE|OTEL)_/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${modelPort}`,
    DOGGED_TOKEN: TOKEN,
    DOGGED_URL: url,
    DOGGED_LOG: 'warn',
  };
  const client = createClient({ url, token: TOKEN });
  let server;
  let count = 0;

  const lab = {
    home,
    workspace,
    url,
    env,
    client,
    token: TOKEN,
    temporalAddress: `127.0.0.1:${PORT + 1}`,
    serverPid: () => server.pid,
    temporalPid: () => Number(readFileSync(join(home, 'temporal.pid'), 'utf8')),
    async start() {
      const args = ['serve', '--home', home, '--workspace', workspace, '--port', PORT, '--temporal-port', PORT + 1];
      server = spawn(process.execPath, [...process.execArgv, program, ...args], {
        env,
        stdio: ['ignore', 'ignore', 'inherit'],
      });
      await until(() => {
        if (server.exitCode !== null) throw new Error('The server exited.');
        return fetch(`${url}/healthz`).then(
          ({ ok }) => ok,
          () => false,
        );
      });
    },
    async stop(signal = 'SIGTERM') {
      if (server.kill(signal)) await once(server, 'exit');
    },
    /** What the model has seen. */
    async seen() {
      model.send('report');
      return (await once(model, 'message'))[0];
    },
    seenOf: async ({ name }) => (await lab.seen()).runs.find((run) => run.name === name),
    async submit({ turns = 20, kind = 'read', latency = 0, calls = 1, size = 0, ...request } = {}) {
      const name = `r${++count}`;
      const goal = `bench ${name} ${turns} ${kind} ${latency} ${calls} ${size}`;
      return {
        name,
        ...(await client.call('runs.create', { goal, limits: { turns: 100_000, usd: 1e6 }, ...request })),
      };
    },
    /** Runs to the end, following the stream as a user would. */
    async run(options) {
      const run = await lab.submit(options);
      await (await client.request('runs.stream', { id: run.id })).body.pipeTo(new WritableStream());
      const { status, result, error } = await client.call('runs.get', { id: run.id });
      if (result?.outcome !== 'achieved') throw new Error(`A run ended ${status}: ${JSON.stringify(error ?? result)}`);
      return run;
    },
  };

  try {
    await lab.start();
    await lab.run({ turns: 5 });
    return await measure(lab);
  } finally {
    await lab.stop();
    model.disconnect();
    rmSync(root, { recursive: true, force: true });
  }
}
