// A whole server on a network where every name is known only to the proxy.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { API_KEY, createApp, startApp } from '../support/app.ts';
import { startGateway } from '../support/gateway.ts';
import { eventually, freePort, scratchFolder } from '../support/helpers.ts';
import { call, callTool, complete } from '../support/model.ts';
import { startOutside } from '../support/outside.ts';
import { PROXY_PASSWORD, startProxy } from '../support/proxy.ts';
import { useReceiver } from '../support/receiver.ts';
import { hasSandbox } from '../support/sandbox.ts';

const NAMES = ['model', 'site', 'mcp', 'hook', 'traces', 'vectors', 'packages', 'dogged'].map((name) => `${name}.test`);
const folder = scratchFolder();
const request = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext';
await execa('openssl', [...request.split(' '), `subjectAltName=${NAMES.map((name) => `DNS:${name}`)}`], {
  cwd: folder,
});
const [key, cert] = ['key.pem', 'cert.pem'].map((name) => readFileSync(join(folder, name), 'utf8'));

const receiver = await useReceiver({
  '/hello': (response) => response.end('HELLO'),
  '/vectors': (response, { body }) =>
    response.end(JSON.stringify({ data: JSON.parse(body).input.map(() => ({ embedding: [1] })) })),
  '/inward': (response) => response.writeHead(302, { location: `${receiver.url}/private` }).end(),
});

describe.each([
  ['http', 'http_proxy', ''],
  ['https', 'HTTPS_PROXY', ':443'],
])('over %s, with %s', (scheme, variable, port) => {
  const at = (name, path = '') => `${scheme}://${name}.test${path}`;
  const resultsOf = async (run) => (await app.events(run, 'tool.finished')).map(({ data }) => data).slice(0, -1);
  const finish = complete('Tried.', 'partial');
  let app, proxy, outside;

  beforeAll(async () => {
    [proxy, outside] = [await startProxy({ key, cert }), await startOutside()];
    app = await createApp({
      files: { 'memory/car.md': 'The car is red.', 'cert.txt': cert, 'note.txt': `${PROXY_PASSWORD} ${API_KEY}` },
      settings: {
        ...outside.settings(),
        mcpServers: { outside: { url: at('mcp', '/mcp') } },
        memory: { embeddings: { url: at('vectors', '/vectors'), model: 'small' } },
        fetch: { hosts: ['site.test', 'unknown.test'] },
        shell: { hosts: ['packages.test'] },
      },
      env: {
        [variable]: proxy.url,
        NODE_EXTRA_CA_CERTS: join(folder, 'cert.pem'),
        ANTHROPIC_BASE_URL: at('model'),
        ANTHROPIC_API_KEY: undefined,
        ANTHROPIC_AUTH_TOKEN: API_KEY,
        OTEL_EXPORTER_OTLP_ENDPOINT: at('traces'),
        OTEL_BSP_SCHEDULE_DELAY: '50',
      },
    });
    Object.assign(proxy.ports, Object.fromEntries(NAMES.map((name) => [name, receiver.port])), {
      'model.test': Number(new URL(app.model.url).port),
      'mcp.test': Number(new URL(outside.settings().mcpServers.outside.url).port),
      'dogged.test': app.port,
    });
    await app.start();
  });
  afterAll(async () => {
    await app.stop();
    outside.stop();
    proxy.stop();
    expect(proxy.asked.filter((line) => !line.includes('.test'))).toEqual([]);
  });
  const arrived = (name) => eventually(name, () => receiver.requests.some(({ headers }) => headers.host === name));
  beforeEach(() => void receiver.requests.splice(0));

  test('the model, pages, MCP, webhooks and traces are reached through it', async () => {
    await app.call('webhooks.create', { url: at('hook', '/hook') });
    const steps = [callTool('fetch_url', { url: at('site', '/hello') }), callTool('outside/look_up', { text: 'a' })];
    expect((await resultsOf(await app.run([...steps, complete()]))).map(({ text }) => text)).toEqual([
      'HELLO',
      'Done.',
    ]);
    await Promise.all([arrived('hook.test'), arrived('traces.test')]);
    expect(proxy.asked).toContain(`${port ? 'CONNECT' : 'POST'} model.test${port}`);
    expect(receiver.requests.filter(({ headers }) => headers['proxy-authorization'])).toEqual([]);
  });

  test('so are embeddings', async () => {
    expect((await app.call('memories.search', { query: 'automobile' })).data).toMatchObject([{ id: 'car' }]);
  });

  test("a private address stays shut, and the proxy's refusal is told", async () => {
    const steps = [at('site', '/inward'), at('unknown')].map((url) => callTool('fetch_url', { url }));
    const [inward, unknown] = await resultsOf(await app.run([...steps, finish]));
    expect([inward.code, receiver.at('/private')]).toEqual(['address_refused', []]);
    expect([unknown.status, JSON.stringify(unknown)]).toEqual(['error', expect.stringMatching(/answered 403|\(403\)/)]);
  });

  (hasSandbox ? test : test.skip)('a command reaches its listed hosts alone, and sees no password', async () => {
    const curl = (name) => `curl -sS --cacert cert.txt ${at(name, '/hello')}`;
    const commands = [curl('packages'), curl('site'), 'env'].map((command) => call('shell', { command }));
    const [listed, unlisted, env] = await resultsOf(await app.run([...commands, finish]));
    expect([listed.text, unlisted.text]).toEqual(['HELLO', expect.stringContaining('may not reach site.test')]);
    expect(env.text).not.toMatch(/redacted|ada:|ANTHROPIC/);
  });

  test('the password and the token are secrets', async () => {
    const run = await app.run([call('read_file', { path: 'note.txt' }), finish]);
    expect(run.requests[1].heard).toContain('[redacted] [redacted]');
  });

  test('the command line reaches a server on loopback, and one beyond the proxy', async () => {
    for (const DOGGED_URL of [app.url, at('dogged')])
      expect(await app.cli(['runs', 'list'], { env: { ...app.env, DOGGED_URL } })).toMatchObject({ exitCode: 0 });
  });

  test('doctor tells a good proxy from a dead one and a wrong password', async () => {
    async function doctor(value) {
      const args = ['--home', app.home, '--workspace', app.workspace, '--temporal-port', String(app.temporalPort)];
      const { stdout } = await app.cli(['doctor', '--json', ...args], { env: { ...app.env, [variable]: value } });
      expect(stdout).not.toContain('ada:');
      return JSON.parse(stdout).flatMap(({ check, status, detail }) =>
        status === 'fault' ? `${check}: ${detail}` : [],
      );
    }
    expect(await doctor(proxy.url)).toEqual([]);
    expect(await doctor(`http://ada:wrong@${proxy.host}`)).toEqual([expect.stringMatching(/^key: .*407/)]);
    expect(await doctor(`http://ada:wrong@127.0.0.1:${await freePort()}`)).toEqual([
      expect.stringMatching(/^https?_proxy: .*does not answer/),
      expect.stringMatching(/^key: .*cannot be reached/),
    ]);
  });

  test('a worker reaches a Temporal with TLS through it', async () => {
    const gateway = await startGateway({ folder: app.root, port: app.temporalPort, apiKey: 'temporal-key-0123456789' });
    proxy.ports['temporal.test'] = Number(gateway.env.TEMPORAL_ADDRESS.split(':')[1]);
    const env = { ...gateway.env, TEMPORAL_ADDRESS: 'temporal.test:7233', [variable]: proxy.url };
    const other = await startApp({ env });
    try {
      expect((await other.run([complete()])).final.result.outcome).toBe('achieved');
    } finally {
      await other.stop();
      gateway.stop();
    }
  });
});
