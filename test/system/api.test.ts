import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import Fastify from 'fastify';
import { z } from 'zod';
import { routeOperation } from '../../src/api/routes.ts';
import { OWNER } from '../../src/core/run/actor.ts';
import { TOKEN, useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { call, complete, gate } from '../support/model.ts';

const app = useApp();
const waiting = [call('ask_user', { question: 'Well?' }), complete()];
const openStream = ({ id }, headers) =>
  fetch(`${app.url}/v1/runs/${id}/stream`, { headers: { authorization: `Bearer ${TOKEN}`, ...headers } });
const idsIn = (text) => [...text.matchAll(/^id: (\d+)$/gm)].map(([, id]) => Number(id));

test('all but health and the documentation needs a token', async () => {
  const statusOf = async (path, headers) => (await fetch(app.url + path, { headers })).status;
  expect(await Promise.all(['/healthz', '/openapi.json', '/docs', '/v1/runs'].map((path) => statusOf(path)))).toEqual([
    200, 200, 200, 401,
  ]);
  expect(await statusOf('/v1/runs', { authorization: 'Bearer wrong' })).toBe(401);
});

test.each([
  ['goal', {}],
  ['goal', { goal: ' \n' }],
  ['goal', { goal: 'é'.repeat(600_000) }],
  ['limits.turns', { goal: 'x', limits: { turns: 0 } }],
  ['"agnet"', { goal: 'x', agnet: 'default' }],
  ['agent', { goal: 'x', agent: '../home/token' }],
  ['ask', { goal: 'x', ask: ['write_flie'] }],
  ['files.0.path', { goal: 'x', files: [{ path: '../../context.md', content: 'x' }] }],
  [
    'files.1.path',
    {
      goal: 'x',
      files: [
        { path: 'a', content: '' },
        { path: '.git/config', content: 'x' },
      ],
    },
  ],
  ['not JSON', '{"goal":'],
  ['nested', `{"goal":"x","metadata":{"a":${'['.repeat(5000)}${']'.repeat(5000)}}}`],
])('bad input gets a 400 that names %s, and changes nothing', async (field, body) => {
  const response = await app.http('POST', '/v1/runs', body);
  expect([response.status, response.headers.get('content-type')]).toEqual([
    400,
    expect.stringContaining('application/problem+json'),
  ]);
  expect(response.json().detail).toContain(field);
  expect([(await app.call('runs.list')).data, app.has('uploads')]).toEqual([[], false]);
});

test('an Idempotency-Key makes one run, however many requests race', async () => {
  const { goal } = app.model.script([complete()]);
  const send = (body) => app.http('POST', '/v1/runs', body, { 'idempotency-key': 'once' });
  const files = [{ path: 'a.txt', content: 'a' }];
  const responses = await Promise.all(
    [1, 2, 3].map(() => send({ goal, files, key: 'racing', metadata: { a: 1, b: 2 } })),
  );
  responses.push(await send({ metadata: { b: 2, a: 1 }, key: 'racing', files, goal }));
  const ids = new Set(responses.map((response) => response.json().id));
  expect(readdirSync(join(app.workspace, 'uploads'))).toEqual([...ids]);
  expect((await send({ goal: 'Another.' })).status).toBe(422);
});

test('one unfinished run holds a key, against a new run, a follow-up and a reset', async () => {
  const first = await app.begin(waiting, { key: 'ticket-7' });
  await expect(app.begin(waiting, { key: 'ticket-7' })).rejects.toMatchObject({
    status: 409,
    details: { runId: first.id },
  });
  await app.until(first, 'waiting');
  await app.call('runs.message', { id: first.id, text: 'Go on.' });
  await app.until(first, 'completed');
  const second = await app.begin(waiting, { key: 'ticket-7' });
  await expect(app.call('runs.message', { id: first.id, text: 'More.' })).rejects.toMatchObject({
    status: 409,
    details: { runId: second.id },
  });

  const ended = await app.call('runs.get', { id: first.id });
  await app.temporal('workflow', 'reset', '-w', first.id, '--type', 'FirstWorkflowTask', '--reason', 'test');
  const { stdout } = await app.temporal('workflow', 'result', '-w', first.id, '-o', 'json').catch((failed) => failed);
  expect(stdout).toMatch(new RegExp(`FAILED[^]*${second.id} holds the key[^]*key_in_use`));
  expect(await app.call('runs.get', { id: first.id })).toEqual(ended);
});

test('a goal brings files, and runs are found by metadata, status and time, a page at a time', async () => {
  const since = new Date().toISOString();
  const files = [{ path: 'in/数据.bin', content: 'AAEC', encoding: 'base64' }];
  const first = await app.run([complete()], { files, metadata: { customer: 'a:b', tier: 1 } });
  const second = await app.run([complete()], { metadata: { customer: 'a:b', 'crm:id': 'x:7' } });
  expect(app.read(first.final.files[0], 'hex')).toBe('000102');
  expect(first.requests[0].heard).toContain(first.final.files[0]);

  const found = async (filter) => (await app.call('runs.list', filter)).data.map(({ id }) => id);
  expect(await found({ metadata: ['customer:a:b', 'tier:1'] })).toEqual([first.id]);
  expect(await found({ metadata: ['crm:id:x:7'] })).toEqual([second.id]);
  expect(await found({ metadata: [`${'k'.repeat(200)}:v`] })).toEqual([]);
  expect(await found({ metadata: Array(20).fill(':'.repeat(100)) })).toEqual([]);
  await expect(found({ metadata: [`note:${'x'.repeat(501)}`] })).rejects.toThrow(/^metadata\.0: .* over 500/);
  expect(await found({ since, status: ['completed', 'failed'] })).toEqual([second.id, first.id]);
  const { next } = await app.call('runs.list', { since, limit: 1 });
  expect(await app.call('runs.list', { since, limit: 1, cursor: next })).toMatchObject({
    data: [{ id: first.id }],
    next: null,
  });
});

test('the stream marks deltas by attempt, ends with the run, and resumes with no gap or repeat', async () => {
  const listening = gate();
  const run = await app.begin([
    async ({ attempt }) => (await listening.opened, attempt === 1 ? { text: 'Lost', drop: true } : complete()),
  ]);
  const live = await openStream(run).finally(listening.open);
  const text = await live.text();
  const deltas = [...text.matchAll(/\n\nevent: model\.delta\ndata: (.*)/g)].map(([, json]) => JSON.parse(json).data);
  expect(deltas.map(({ attempt, kind }) => `${attempt} ${kind}`)).toEqual([
    '1 thinking',
    '1 text',
    '2 thinking',
    '2 text',
  ]);

  const seqs = (await app.events(run)).map(({ seq }) => seq);
  expect(seqs).toEqual(seqs.map((_, index) => index + 1));
  expect(idsIn(text)).toEqual(seqs);
  expect(idsIn(await (await openStream(run, { 'last-event-id': '3' })).text())).toEqual(seqs.slice(3));
});

test('an idle stream is kept alive', async () => {
  let text = '';
  for await (const chunk of (await openStream(await app.begin(waiting))).body) {
    text += Buffer.from(chunk).toString();
    if (text.includes(': keep-alive')) break;
  }
  expect(text).toMatch(/"waiting"[^]*\n: keep-alive\n/);
});

test('an operation knows that its caller has gone, even one who left before it began', async () => {
  const [server, leaving] = [Fastify({ forceCloseConnections: true }), new AbortController()];
  server.addHook('onRequest', async (_, { raw }) => {
    leaving.abort();
    await once(raw, 'close');
  });
  let signal;
  const handler = async (_, context) => void (signal = context.signal);
  routeOperation(server, { route: 'GET /v1/any', role: 'viewer', input: z.object({}), handler }, {}, () => OWNER);
  const url = await server.listen({ host: '127.0.0.1', port: 0 });
  await fetch(`${url}/v1/any`, { signal: leaving.signal }).catch(() => {});
  await eventually('the handler', () => signal).finally(() => server.close());
  expect(signal.aborted).toBe(true);
});

test('agents are read at each start, and a broken one is reported by file and field and never runs', async () => {
  app.write('agents/new.md', '\ufeff\r\n--- \r\ndescription: Fresh.\r\n---\r\nBe new.');
  expect((await app.run([complete()], { agent: 'new' })).requests[0].body.system[0].text).toMatch(/^Be new\./);

  for (const [source, complaint] of [
    ['---\naks: [write_file]\n---\n', /aks/],
    ['---\nask: [write_flie]\n---\n', /ask: there is no tool/],
    ['---\nlimits: { turns: many }\n---\n', /limits\.turns/],
    ['---\nask: [write_file]\nNever closed.', /no closing/],
    ['—\nask: [write_file]\n—\n', /ask: settings must stand between/],
    ['---\ntools: [read_file\n---\n', /line 2/],
    [Buffer.from('\ufeff---\nask: [write_file]\n---\n', 'utf16le'), /not UTF-8/],
  ]) {
    app.write('agents/new.md', source);
    const { message } = await app.begin([], { agent: 'new' }).catch((error) => error);
    expect(message).toMatch(/^agents\/new\.md: /);
    expect(message).toMatch(complaint);
    expect((await app.call('agents.list')).data).toContainEqual(
      expect.objectContaining({ name: 'new', error: message }),
    );
  }
});

test('a save over a newer version of a file is refused', async () => {
  const { version } = await app.call('files.write', { path: 'docs/a.md', content: 'one', version: null });
  app.write('docs/a.md', 'two');
  await expect(app.call('files.write', { path: 'docs/a.md', content: 'three', version })).rejects.toMatchObject({
    status: 409,
  });
  expect(await app.call('files.read', { path: 'docs/a.md' })).toMatchObject({ content: 'two' });
  expect((await app.call('files.list', { path: 'docs' })).data).toMatchObject([
    { path: 'docs/a.md', kind: 'file', size: 3 },
  ]);
  await expect(app.call('files.read', { path: '../home/dogged.db' })).rejects.toMatchObject({
    code: 'outside_workspace',
  });
});

test('the run links to its page in Temporal UI, where its steps have summaries', async () => {
  const { id, final } = await app.run([call('search_files', { glob: 'x' }), complete()]);
  expect((await fetch(final.temporalUrl)).status).toBe(200);
  const history = await app.temporal('workflow', 'show', '-w', id, '--detailed');
  for (const summary of ['Turn 2', 'search_files x']) expect(history).toContain(summary);
  await eventually('the search attribute', async () =>
    (await app.temporal('workflow', 'list', '-q', "DoggedAgent = 'default'")).includes(id),
  );
});
