import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { json, text as textOf } from 'node:stream/consumers';
import { afterAll, expect, test } from '@jest/globals';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { API_KEY, useApp } from '../../support/app.ts';
import { createAwkwardServer, LONG_NAME } from '../../support/awkward-server.mjs';
import { eventually } from '../../support/helpers.ts';
import { call, callTool, complete } from '../../support/model.ts';
import { createModernServer } from '../../support/modern-server.mjs';
import { answerTo, ID } from '../../support/raw-server.mjs';

const SECRET = 'mcp-secret-"0123456789"';
const node = (...args) => ({ command: process.execPath, args });
const official = (name) => resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

/** The awkward server over HTTP, with sessions. `restart` forgets them, and `fault` spoils the next calls. */
const remote = { sent: [], faults: [], session: 0, authorization: '', handle: undefined };
function restart(version = 1) {
  remote.session += 1;
  remote.handle = createAwkwardServer({ record: (entry) => remote.sent.push(entry), version });
}
restart();

async function serveRemote(request, response) {
  if (request.method !== 'POST') return response.writeHead(405).end();
  const message = await json(request);
  const { 'mcp-session-id': session, authorization } = request.headers;
  remote.authorization = authorization;
  if (message.method !== 'initialize' && session !== `${remote.session}`)
    return response.writeHead(session ? 404 : 400).end();
  const fault = message.method === 'tools/call' && remote.faults.shift();
  if (fault === 'refuse') return response.writeHead(403).end(`Not for you: ${ID}`);
  const answer = await remote.handle(message);
  if (fault === 'cut') return response.writeHead(200, { 'content-type': 'text/event-stream' }).end(':\n\n');
  const headers = { 'content-type': 'application/json', 'mcp-session-id': `${remote.session}` };
  response.writeHead(answer ? 200 : 202, headers).end(JSON.stringify(answer));
}

/** The raw server, with JSON at /json and with an event stream, which can be resumed, at /events. */
async function serveRaw(request, response) {
  const answer = request.method === 'POST' && answerTo(await textOf(request));
  if (!answer) return response.writeHead(request.method === 'POST' ? 202 : 405).end();
  if (request.url === '/json') return response.writeHead(200, { 'content-type': 'application/json' }).end(answer);
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(`id: ${ID}\r\ndata:\r\n\r\ndata: `);
  response.write(answer.slice(0, 55));
  response.end(`${answer.slice(55)}\r\n\r\n`);
}

const serveModern = toNodeHandler(createMcpHandler(createModernServer));
let lateIsUp = false;
const http = createServer((request, response) => {
  if (request.url === '/late' && !lateIsUp) return response.writeHead(503).end('Starting.');
  if (['/json', '/events'].includes(request.url)) return serveRaw(request, response);
  return ['/modern', '/late'].includes(request.url) ? serveModern(request, response) : serveRemote(request, response);
});
afterAll(() => http.close().closeAllConnections());

const app = useApp(async () => {
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const base = `http://127.0.0.1:${http.address().port}`;
  const awkward = node(resolve('test/support/awkward-server.mjs'), 'sent.jsonl');
  return {
    env: { MCP_SECRET: SECRET, ACCOUNT: '123456789012' },
    files: { 'docs/a.txt': 'From the folder.' },
    settings: {
      mcpServers: {
        odd: { ...awkward, env: { GIVEN: '${MCP_SECRET}', PORT: 8080 }, startSeconds: 60 },
        slow: { ...awkward, timeoutSeconds: 0.3, startSeconds: 60 },
        remote: { url: `${base}/old`, headers: { authorization: 'Bearer ${MCP_SECRET}' }, startSeconds: 60 },
        again: { url: `${base}/old` },
        modern: { url: `${base}/modern` },
        json: { url: `${base}/json` },
        events: { url: `${base}/events` },
        stdio: { ...node(resolve('test/support/raw-server.mjs')), env: { ACCOUNT: '${ACCOUNT}' }, startSeconds: 60 },
        late: { url: `${base}/late` },
        newest: { ...node(resolve('test/support/modern-server.mjs')), startSeconds: 60 },
        everything: { ...node(official('everything')), startSeconds: 60 },
        files: { ...node(official('filesystem'), '${DOGGED_WORKSPACE}/docs'), startSeconds: 60 },
        hung: { ...node('-e', 'process.stdin.resume()'), startSeconds: 0.2 },
        crashes: node('-e', 'console.error("Bad key"); process.exit(1)'),
        absent: { command: 'no-such-program-here' },
        unset: { ...awkward, env: { KEY: '${NOT_SET_ANYWHERE}' } },
      },
      tools: {
        '*/*': { approval: 'never' },
        'everything/resources.read': { approval: 'always' },
        'remote/send': { approval: 'always' },
        'json/*': { idempotent: true },
        'again/send': { idempotent: true },
      },
    },
  };
});

const giveUp = [complete('Stopped.', 'partial')];
const sentLocally = () =>
  existsSync(join(app.home, 'sent.jsonl')) ? readFileSync(join(app.home, 'sent.jsonl'), 'utf8').trim().split('\n') : [];

/** The results of calls made one in each turn. */
async function results(...calls) {
  const { requests } = await app.run([...calls, ...giveUp]);
  return requests.slice(1).map((request) => request.results[0]);
}
const texts = async (...calls) => (await results(...calls)).map(({ text }) => text);

test('each server reports its state, and one that is down says why', async () => {
  const servers = await eventually('every server to settle', async () => {
    const { data } = await app.call('tools.servers');
    return data.every(({ state }) => state !== 'starting') && data;
  });
  const errors = Object.fromEntries(
    servers.filter(({ state }) => state === 'down').map(({ name, error }) => [name, error]),
  );
  expect(errors).toEqual({
    absent: expect.stringContaining('no program no-such-program-here'),
    crashes: expect.stringContaining('Bad key'),
    hung: expect.stringContaining('timed out'),
    late: expect.stringContaining('503'),
    unset: expect.stringContaining('NOT_SET_ANYWHERE is not set'),
  });
  expect(servers.find(({ name }) => name === 'odd')).toMatchObject({ transport: 'stdio', tools: 1011 });
});

test('a server that is down costs only its own tools, and is used once it is up', async () => {
  const double = callTool('late/double', { n: 1 });
  const [found, down] = await texts(call('find_tools', { query: 'gauge 731' }), double);
  expect(found).toMatch(/best first.*\n\n\{"name":"\w+\/gauge_731"[^]*late is down/);
  expect(down).toMatch(/^error \(server_down\).*nothing was sent/);
  lateIsUp = true;
  await eventually('the server to be used', async () => (await texts(double))[0].includes('2 in the'));
});

test('both generations work over both transports', async () => {
  expect(
    await texts(
      callTool('modern/double', { n: 2 }),
      callTool('newest/double', { n: 3 }),
      callTool('remote/a_b'),
      callTool('odd/a_b'),
    ),
  ).toEqual(
    ['4 in the modern era', '6 in the modern era', 'snake', 'snake'].map((text) => expect.stringContaining(text)),
  );
});

test('awkward names, schemas and results work, and wrong input is not sent', async () => {
  const calls = [
    ['a.b'],
    [LONG_NAME],
    ['union', { id: 1 }],
    ['union'],
    ['old_dialect', { n: 1 }],
    ['no_schema'],
    ['structured'],
    ['fails'],
  ];
  const heard = await texts(...calls.map(([name, input]) => callTool(`odd/${name as string}`, input)));
  const expected = [
    /dotted$/,
    /long$/,
    /united$/,
    /^error \(invalid_input\)/,
    /old$/,
    /bare$/,
    /^ok[^]*"total":42/,
    /^error \(tool_failed\)/,
  ];
  expect(heard).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test.each(['stdio', 'json', 'events'])(
  'over %s, an answer that is too large costs its call, and ids stay exact',
  async (server) => {
    const echo = (id) => callTool(`${server}/echo`, { id });
    const { requests } = await app.run([callTool(`${server}/huge`), echo(ID), echo(ID + 1n), ...giveUp]);
    expect(requests.slice(1).map(({ results: [{ text }] }) => text)).toEqual([
      expect.stringMatching(/^unknown.*answered with more than 64 MB/),
      `ok: ${server}/echo answered.\n\n{"id":${ID}}`,
      expect.stringContaining(`id must be <= ${ID}`),
    ]);
    expect(requests[2].raw).toContain(`"input":{"id":${ID}}`);
  },
);

test("a 64-bit id is exact in a preview, an approver's edit, the result, the stream, a trajectory and a fork", async () => {
  app.write('agents/careful.md', '---\nask: [stdio/echo]\n---\nTake care.');
  const steps = [call('find_tools', { query: 'stdio/echo' }), callTool('stdio/echo', { id: ID })];
  const run = await app.begin([...steps, complete('Done.', 'achieved', { data: ID })], {
    agent: 'careful',
    metadata: { ID },
  });
  const [approval] = await app.approvals(run);
  expect(approval).toMatchObject({ input: { id: ID }, preview: expect.stringContaining(`"id": ${ID}`) });
  await expect(app.approve(approval, { input: { id: 123456789012 } })).rejects.toThrow(/holds a secret/);
  await app.cli(['approvals', 'decide', approval.id, '--decision', 'approve', '--input', `{"id":${ID - 1n}}`], {
    reject: true,
  });
  expect(await app.until(run, 'completed')).toMatchObject({ metadata: { ID }, result: { data: ID } });
  expect(run.requests[1].heard).toContain(`"maximum":${ID}`);
  expect(run.requests[2].heard.endsWith(`{"id":${ID - 1n}}\n`)).toBe(true);

  const fork = await app.call('runs.fork', { id: run.id, afterTurn: 2 });
  await app.until(fork, 'completed');
  expect(run.requests.at(-1).raw).toContain(`"input":{"id":${ID}}`);
  for (const view of ['stream', 'trajectory']) {
    const { text } = await app.http('GET', `/v1/runs/${fork.id}/${view}`);
    expect(text).toContain(`"input":{"id":${ID}}`);
    expect(text).not.toContain(`${Number(ID)}`);
  }
});

test('input that cannot be kept as it was written is not sent, and other odd input is', async () => {
  const deep = JSON.parse(`${'['.repeat(200)}${']'.repeat(200)}`);
  const to = 'accountspayable.northernregion.invoices2027@example.co.uk';
  const odd = `{"of":{"__proto__":{"a":"\\u0000"}},"to":"${to}"}`;
  const inputs = [{ id: 123456789012 }, { note: SECRET }, { deep }, JSON.parse(odd)];
  expect(await texts(...inputs.map((input) => callTool('stdio/echo', input)), callTool('stdio\0'))).toEqual([
    expect.stringMatching(/^error \(secret_in_input\)/),
    expect.stringMatching(/^error \(secret_in_input\)/),
    expect.stringMatching(/^error \(invalid_input\).*nested more than 100 deep/),
    `ok: stdio/echo answered.\n\n${odd}`,
    expect.stringMatching(/^error \(unknown_tool\)/),
  ]);
});

test('a tool that a server adds is found and called', async () => {
  const [, found, called] = await texts(
    callTool('odd/grow'),
    call('find_tools', { query: 'watering orchids' }),
    callTool('odd/grown'),
  );
  expect(found).toContain('odd/grown');
  expect(called).toMatch(/watered$/);
});

test('a server gets its own secrets and no others, outside the workspace, and they reach no record', async () => {
  const [text] = await texts(callTool('odd/environment'));
  const environment = JSON.parse(text.slice(text.indexOf('{')));
  expect(environment).toMatchObject({ GIVEN: '[redacted]', PORT: '8080', cwd: app.home });
  expect(Object.keys(environment).filter((name) => /ANTHROPIC|DOGGED|MCP/.test(name))).toEqual([]);
  await texts(callTool('remote/a_b'));
  expect(remote.authorization).toBe(`Bearer ${SECRET}`);
  expect(app.output).not.toMatch(new RegExp(`mcp-secret|${API_KEY}`));
});

test('the official servers give text, images, structured results, resources and files', async () => {
  const [sum, image, weather, listed, file] = await results(
    callTool('everything/get-sum', { a: 2, b: 3 }),
    callTool('everything/get-tiny-image'),
    callTool('everything/get-structured-content', { location: 'Chicago' }),
    callTool('everything/resources.list'),
    callTool('files/read_text_file', { path: join(app.workspace, 'docs/a.txt') }),
  );
  expect(sum.text).toContain('5');
  expect(image.content.map(({ type }) => type)).toContain('image');
  expect(weather.text.match(/temperature/g)).toHaveLength(1);
  expect(file.text).toContain('From the folder.');

  const uri = /"uri":"([^"]+)"/.exec(listed.text)[1];
  const run = await app.begin([
    callTool('everything/resources.read', { uri }),
    callTool('everything/resources.read', { uri: 'demo://resource/dynamic/text/1' }),
    ...giveUp,
  ]);
  await app.approve((await app.approvals(run))[0]);
  await eventually('the first read', () => run.requests[1]);
  await app.approve((await app.approvals(run))[0]);
  await app.until(run, 'completed');
  expect(run.requests[1].heard).toContain(`Resource ${uri}:`);
  expect((await app.events(run, 'tool.started')).map(({ data }) => data.effect)).toEqual(['read', 'external', 'read']);
});

test.each([
  ['times out', 'slow', 'hang'],
  ['dies', 'odd', 'exit'],
])(
  "a call whose server %s has an unknown outcome, is not repeated whatever the server's hints, and spoils no other",
  async (_, server, after) => {
    const before = sentLocally().length;
    const [lost, next] = await texts(callTool(`${server}/send`, { after }), callTool(`${server}/a_b`));
    expect(lost).toMatch(/^unknown/);
    expect(next).toMatch(/snake$/);
    expect(sentLocally()).toHaveLength(before + 1);
  },
);

async function sendRemotely(meanwhile) {
  remote.sent.length = 0;
  const run = await app.begin([callTool('remote/send'), ...giveUp]);
  const [approval] = await app.approvals(run);
  meanwhile();
  await app.approve(approval);
  return run;
}

test.each([
  ['an expired session is renewed', () => restart(), /^ok/, 1],
  ['a refusal is a plain error', () => remote.faults.push('refuse'), /^error.*403.*you: 1834729104857293017/, 0],
  ['a stream that is cut has an unknown outcome', () => remote.faults.push('cut'), /^unknown/, 1],
])('over HTTP, %s', async (_, meanwhile, result, sent) => {
  const run = await sendRemotely(meanwhile);
  await app.until(run, 'completed', { seconds: 30 });
  expect(run.requests[1].heard).toMatch(result);
  expect(remote.sent).toHaveLength(sent);
});

test('a tool that the operator calls idempotent is retried with the same key', async () => {
  remote.sent.length = 0;
  remote.faults.push('cut');
  expect((await texts(callTool('again/send')))[0]).toMatch(/^ok/);
  expect(remote.sent).toEqual([{ key: expect.stringContaining('run_') }, remote.sent[0]]);
});

test('an approved call is not sent to a tool that a restart has changed', async () => {
  const run = await sendRemotely(() => restart(2));
  const askedAgain = async () => (await app.events(run, 'approval.requested')).length === 2;
  await eventually('a second approval', askedAgain);
  expect(remote.sent).toEqual([]);
  await app.approve((await app.approvals(run))[0]);
  await app.until(run, 'completed');
  expect(remote.sent).toHaveLength(1);
});

test("the first message names the servers, and a run's allow-list hides the others", async () => {
  const search = call('find_tools', { query: 'double snake a_b' });
  const { requests } = await app.run([search, ...giveUp], { tools: ['modern/*'] });
  const kinds = /<more_tools>([^]*)<\/more_tools>/.exec(requests[0].heard)[1];
  expect(kinds).toContain('modern/*: An MCP server. It has modern/double.');
  expect(kinds + requests[1].heard).not.toMatch(/odd\/|runs\.list|is down/);
});

test('a cancel does not wait for a server that has stopped answering', async () => {
  const run = await sendRemotely(() => (remote.handle = () => new Promise(() => (remote.stuck = true))));
  await eventually('the listing', () => remote.stuck);
  await app.call('runs.cancel', { id: run.id });
  await app.until(run, 'cancelled', { seconds: 30 });
  expect(await app.events(run, 'tool.started')).toEqual([]);
});

test('the programs end with the server', async () => {
  const pid = Number(/"pid":(\d+)/.exec((await texts(callTool('odd/environment')))[0])[1]);
  expect(await app.signal('SIGTERM')).toBe(0);
  expect(() => process.kill(pid, 0)).toThrow(/ESRCH/);
});
