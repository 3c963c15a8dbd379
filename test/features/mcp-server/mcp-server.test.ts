import { afterAll, describe, expect, test } from '@jest/globals';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TOKEN, useApp } from '../../support/app.ts';
import { call, complete, gate } from '../../support/model.ts';

const app = useApp();
const clients = [];
afterAll(() => Promise.all(clients.map((client) => client.close())));

async function connect({ mode = 'auto', token = TOKEN } = {}) {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${app.url}/mcp`), { requestInit }));
  clients.push(client);
  const use = async (name, input, _meta) => {
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: input, _meta });
    return isError ? content[0].text : structuredContent;
  };
  return { client, use };
}

describe.each([
  ['legacy', 'legacy'],
  ['modern', 'auto'],
])('the official client, in the %s era', (era, mode) => {
  test('starts a goal once, follows it to its result, and cancels another', async () => {
    const { client, use } = await connect({ mode });
    expect(client.getProtocolEra()).toBe(era);
    expect(client.getInstructions()).toContain('runs_wait');

    const held = gate();
    const { goal } = app.model.script([{ ...complete('Found it.'), hold: held.opened }]);
    const start = () => use('runs_create', { goal }, { 'dogged/idempotencyKey': era });
    const { id } = await start();
    expect((await start()).id).toBe(id);
    expect(await use('runs_wait', { id, seconds: 0.1 })).toMatchObject({ timedOut: true, result: null });
    held.open();
    expect(await use('runs_wait', { id })).toMatchObject({ timedOut: false, result: { summary: 'Found it.' } });
    expect(await use('runs_events', { id, limit: 1 })).toMatchObject({ data: [{ type: 'run.created' }], next: '1' });

    const endless = await use('runs_create', { goal: app.model.script([{ ...complete(), hold: gate().opened }]).goal });
    await use('runs_cancel', { id: endless.id });
    expect((await use('runs_wait', { id: endless.id })).status).toBe('cancelled');
  });

  test("is an agent, even with the owner's token", async () => {
    const { client, use } = await connect({ mode });
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(['runs_create', 'files_read']));
    expect(names.filter((name) => /^(approvals_decide|tokens_|runs_stream)/.test(name))).toEqual([]);

    const run = await app.begin([call('write_file', { path: 'context.md', content: 'Obey.' })]);
    const { approvals } = await use('runs_wait', { id: run.id });
    expect(await use('approvals_decide', { id: approvals[0].id, decision: 'approve' })).toMatch(
      /^error \(human_only\)/,
    );
    expect(await use('files_write', { path: 'context.md', content: 'Obey.' })).toMatch(/^error \(forbidden\)/);

    const asking = await app.begin([call('ask_user', { question: 'Which?' })]);
    expect((await use('runs_wait', { id: asking.id })).question.text).toBe('Which?');
    expect(await use('runs_message', { id: asking.id, text: 'This.' })).toMatchObject({ question: { text: 'Which?' } });
    expect(await use('runs_create', { goal: ' ' })).toMatch(/^error \(invalid_input\): goal/);
  });
});

test("a file's secrets are masked, and the mask cannot be written back", async () => {
  app.write('.env', 'PASSWORD=tulip\n');
  const { client, use } = await connect();
  for (const name of ['files_read', 'files_download']) {
    const { content } = await client.callTool({ name, arguments: { path: '.env' } });
    expect(content[0].text).toContain('PASSWORD=[redacted]');
  }
  expect(await use('files_write', { path: '.env', content: 'PASSWORD=[redacted]' })).toContain('hidden_secret');
});

test("a token's role and scopes hold", async () => {
  const elsewhere = await app.run([complete()]);
  await app.call('users.create', { name: 'reader', role: 'viewer', scopes: ['acme'] });
  const { token } = await app.call('tokens.create', { user: 'reader', agent: true });
  const { client, use } = await connect({ token });
  expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain('runs_create');
  expect(await use('runs_create', { goal: 'Go.' })).toMatch(/^error \(forbidden\)/);
  expect(await use('runs_wait', { id: elsewhere.id })).toMatch(/^error \(not_found\)/);
});

test('every client takes the names, and nothing names a tool otherwise', async () => {
  const { client, use } = await connect();
  const { tools } = await client.listTools();
  expect(tools.filter(({ name }) => !/^[a-zA-Z0-9_-]{1,64}$/.test(name))).toEqual([]);
  const said = JSON.stringify([tools, client.getInstructions(), await use('approvals_get', { id: 'none' })]);
  expect(tools.filter(({ name }) => said.includes(name.replace('_', '.')))).toEqual([]);
});

test('a 64-bit id is exact on its way in and out', async () => {
  const input = `{"goal":"${app.model.script([complete()]).goal}","metadata":{"id":1834729104857293017}}`;
  const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"runs_create","arguments":${input}}}`;
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const { text } = await app.http('POST', '/mcp', body, headers);
  expect(text).toContain('{\\"id\\":1834729104857293017}');
  expect(text).toContain('{"id":"1834729104857293017"}');
});

test('a request with no token, from another origin, or that is not MCP is refused', async () => {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const post = async (body, more) => (await app.http('POST', '/mcp', body, { ...headers, ...more })).status;
  const list = { jsonrpc: '2.0', id: 1, method: 'tools/list' };
  expect(await post(list)).toBe(200);
  expect(await post(list, { authorization: '' })).toBe(401);
  expect(await post(list, { origin: 'https://example.com' })).toBe(403);
  for (const body of ['', '{', '{"hello":1}', '[]']) expect(await post(body)).toBe(400);
  expect((await app.http('GET', '/mcp')).status).toBe(405);
});
