import { expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { post } from '../../../src/features/webhooks/post.ts';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { apiError, call, callTool, complete, together } from '../../support/model.ts';
import { useReceiver } from '../../support/receiver.ts';

const [receiver, unlisted, collector] = [await useReceiver(), await useReceiver(), await useReceiver()];
const app = useApp({
  settings: { webhooks: { hosts: [receiver.host] } },
  env: {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=blue',
    OTEL_BSP_SCHEDULE_DELAY: '50',
    OTEL_TRACES_SAMPLER: 'parentbased_always_off',
  },
});

const hook = (path, more) => app.call('webhooks.create', { url: receiver.url + path, ...more });
const posts = (path, count) =>
  eventually(`${count} posts to ${path}`, () => receiver.at(path).length >= count && receiver.at(path));
const verified = (secret, { body, headers }) => new Webhook(secret).verify(body, headers);
const settled = ({ id }) =>
  eventually('settled deliveries', async () => {
    const { data } = await app.call('webhooks.deliveries', { id });
    return data.length > 0 && data.every(({ status }) => status !== 'pending') && data;
  });
const protectedWrite = call('write_file', { path: 'context.md', content: 'Be brief. 简短。' });

async function scrape(series) {
  const lines = (await app.http('GET', '/metrics')).text.split('\n');
  return series.map((name) => Number(lines.find((line) => line.startsWith(`${name} `))?.split(' ')[1] ?? 0));
}

async function tokenOf(name, more) {
  await app.call('users.create', { name, ...more });
  return { authorization: `Bearer ${(await app.call('tokens.create', { user: name })).token}` };
}

test('a run that waits after plain replies announces its question once', async () => {
  const { id, secret } = await hook('/plain', { events: ['question.asked'] });
  const run = await app.begin([{ text: 'One.' }, { text: 'Two.' }, { text: 'Shall I go on?' }, complete()]);
  const { question } = verified(secret, (await posts('/plain', 1))[0]).data;
  expect(question.text).toContain('Shall I go on?');
  expect((await app.call('runs.pause', { id: run.id })).question).toEqual(question);
  await app.call('runs.resume', { id: run.id });
  await app.call('runs.message', { id: run.id, text: 'Yes.', questionId: question.id });
  await app.until(run, 'completed');
  expect(await settled({ id })).toHaveLength(1);
  await app.call('webhooks.delete', { id });
});

test('approvals, questions and endings arrive whole and signed', async () => {
  const { id, secret } = await hook('/all');
  const run = await app.begin([protectedWrite, call('ask_user', { question: 'Which one?' }), complete('All done.')]);
  const [approval] = await app.approvals(run);
  expect(verified(secret, (await posts('/all', 1))[0])).toMatchObject({
    type: 'approval.requested',
    data: { approval, run: { id: run.id } },
  });
  await app.approve(approval);
  expect(verified(secret, (await posts('/all', 2))[1])).toMatchObject({
    type: 'question.asked',
    data: { question: { text: 'Which one?' } },
  });
  await app.http('POST', `/v1/runs/${run.id}/messages`, { text: 'That one.' });
  const final = await app.until(run, 'completed');
  expect(verified(secret, (await posts('/all', 3))[2])).toMatchObject({ type: 'run.completed', data: { run: final } });

  expect((await settled({ id })).map(({ type }) => type)).toEqual([
    'run.completed',
    'question.asked',
    'approval.requested',
  ]);
  expect(JSON.stringify([await app.call('webhooks.get', { id }), await app.call('webhooks.list')])).not.toContain(
    secret,
  );
  await app.call('webhooks.delete', { id });
});

test('a delivery is retried through a crash, with one id and one body, and Temporal sees neither body nor secret', async () => {
  receiver.routes['/flaky'] = (response) => response.writeHead(503).end();
  const webhook = await hook('/flaky', { events: ['run.failed'] });
  await app.run([complete()]);
  await app.until(await app.begin([apiError(400, 'invalid_request_error')], { goal: 'A private goal.' }), 'failed');
  const [first] = await posts('/flaky', 1);
  await app.crash();
  delete receiver.routes['/flaky'];
  await app.start();

  const id = first.headers['webhook-id'];
  expect(await settled(webhook)).toMatchObject([{ id, status: 'delivered', responseStatus: 200 }]);
  const last = receiver.at('/flaky').at(-1);
  expect(last).not.toBe(first);
  expect([last.headers['webhook-id'], verified(webhook.secret, last)]).toEqual([id, JSON.parse(first.body)]);
  const history = await app.temporal('workflow', 'show', '--workflow-id', id, '--detailed');
  expect(history).toContain('postDelivery');
  expect(history + app.output).not.toMatch(/whsec_|private goal/);
});

test('a receiver that is gone turns its webhook off, and a redirect is not followed', async () => {
  receiver.routes['/gone'] = (response) => response.writeHead(410).end();
  receiver.routes['/moved'] = (response) => response.writeHead(307, { location: unlisted.url }).end();
  const webhook = await hook('/gone');
  await app.run([complete()]);
  expect(await settled(webhook)).toMatchObject([{ status: 'failed', attempts: 1 }]);
  await eventually('it to be off', async () => !(await app.call('webhooks.get', { id: webhook.id })).enabled);
  await app.call('webhooks.update', { id: webhook.id, url: `${receiver.url}/moved` });
  expect(await app.call('webhooks.test', { id: webhook.id })).toMatchObject({ responseStatus: 307 });
  expect(unlisted.requests).toEqual([]);
});

test('a receiver can ask for a pause in seconds, or until a date', async () => {
  const { secret } = await hook('/busy', { enabled: false });
  const message = { id: 'msg_1', url: `${receiver.url}/busy`, secret, body: '{}' };
  for (const retryAfter of ['3600', new Date(Date.now() + 3_600_000).toUTCString()]) {
    receiver.routes['/busy'] = (response) => response.writeHead(429, { 'retry-after': retryAfter }).end();
    const { retryAfterMs } = await post({ admit: async () => ({}) }, message);
    expect(Math.round(retryAfterMs / 600_000)).toBe(6);
  }
});

test("a webhook has a run's 64-bit ids exactly, and its cost with that of its sub-agents", async () => {
  const { id } = await hook('/tree', { events: ['run.completed'] });
  const delegating = callTool('delegate', { goal: app.model.script([complete()]).goal });
  const run = await app.begin([delegating, complete()], { metadata: { order: 1834729104857293017n } });
  const { body } = await eventually('the post', () =>
    receiver.at('/tree').find((post) => post.body.includes(run.goal)),
  );
  expect(body).toContain('"order":1834729104857293017');
  expect(JSON.parse(body).data.run).toMatchObject({ turns: 2, treeTurns: 3, treeUsage: { outputTokens: 60 } });
  await app.call('webhooks.delete', { id });
});

test('an address must be a web address that may be reached', async () => {
  for (const url of [unlisted.url, app.url, 'file:///a', 'example.com', `http://a:b@${receiver.host}/`]) {
    await expect(app.call('webhooks.create', { url })).rejects.toMatchObject({
      status: 400,
      message: expect.stringMatching(/^url: /),
    });
  }
});

test('an agent must ask to create one, and never sees its secret', async () => {
  const run = await app.begin([
    callTool('webhooks.create', { url: `${receiver.url}/agent`, enabled: false }),
    complete(),
  ]);
  await app.approve((await app.approvals(run))[0]);
  await app.until(run, 'completed');
  expect(JSON.stringify(await app.events(run))).not.toContain('whsec_');
  const { id } = (await app.call('webhooks.list')).data.find(({ url }) => url.endsWith('/agent'));
  const { secret } = await app.call('webhooks.rotate', { id });
  await app.call('webhooks.test', { id });
  expect(verified(secret, receiver.at('/agent')[0]).type).toBe('webhook.test');
});

test("a scope's user hears of no other scope, and sees no other webhook and no metrics", async () => {
  const acme = await tokenOf('acme-bot', { role: 'member', scopes: ['acme'] });
  const own = (await app.http('POST', '/v1/webhooks', { url: `${receiver.url}/acme` }, acme)).json();
  for (const scope of ['globex', undefined]) await app.run([complete()], { scope });
  const run = await app.run([complete()], { scope: 'acme' });
  expect(await settled(own)).toMatchObject([{ runId: run.id }]);
  expect((await app.http('GET', '/v1/webhooks', undefined, acme)).json().data).toMatchObject([{ id: own.id }]);
  expect((await app.http('POST', '/v1/webhooks', { url: receiver.url, scope: 'globex' }, acme)).status).toBe(403);
  expect((await app.http('GET', '/metrics', undefined, acme)).status).toBe(403);
});

test('a run is one trace, with its id on the run and in the log, and none of its content', async () => {
  const run = await app.begin([
    together(call('read_file', { path: 'confidential.md' }), callTool('confidential_tool')),
    complete('A confidential summary.'),
    complete(),
  ]);
  const { traceId, usage } = await app.until(run, 'completed');
  const trace = (count) =>
    eventually(`${count} spans`, () => {
      const batches = collector.at('/v1/traces').flatMap(({ body }) => JSON.parse(body).resourceSpans);
      const spans = batches.flatMap(({ scopeSpans }) => scopeSpans[0].spans).filter((span) => span.traceId === traceId);
      return spans.length >= count && spans;
    });
  const attributesOf = (span) =>
    Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

  const spans = await trace(6);
  const root = spans.find(({ parentSpanId }) => !parentSpanId);
  expect(root.name).toBe('invoke_agent default');
  expect(attributesOf(root)).toMatchObject({
    'gen_ai.conversation.id': run.id,
    'gen_ai.usage.input_tokens': usage.inputTokens,
  });
  const children = spans.filter(({ parentSpanId }) => parentSpanId === root.spanId);
  const chat = `chat ${run.requests[0].body.model}`;
  expect(children.map(({ name }) => name).sort()).toEqual([
    chat,
    chat,
    'execute_tool complete',
    'execute_tool none',
    'execute_tool read_file',
  ]);
  const failed = children.find(({ name, status }) => name.endsWith('read_file') && status.code === 2);
  expect(attributesOf(failed)['error.type']).toBe('not_found');
  expect(JSON.stringify(spans)).not.toContain('confidential');
  expect(collector.requests[0].headers['x-team']).toBe('blue');
  expect(app.output).toMatch(new RegExp(`^\\{.*"traceId":"${traceId}".*"status":"completed"`, 'm'));

  await app.http('POST', `/v1/runs/${run.id}/messages`, { text: 'And once more.' });
  const all = await trace(9);
  expect([
    new Set(all.map(({ spanId }) => spanId)).size,
    all.filter(({ parentSpanId }) => !parentSpanId).length,
  ]).toEqual([9, 1]);
});

test('metrics need a token, and count what runs do', async () => {
  expect((await fetch(`${app.url}/metrics`)).status).toBe(401);
  const series = [
    'dogged_runs_started_total{agent="default"}',
    'dogged_tool_calls_total{tool="none",status="error"}',
    'dogged_runs{status="waiting"}',
    'dogged_approvals_open',
  ];
  const before = await scrape(series);
  await app.approvals(await app.begin([callTool('made_up'), call('write_file', { path: '.envrc', content: '' })]));
  expect(await scrape(series)).toEqual(before.map((value) => value + 1));
});

test('the turns that a fork copies are not counted again', async () => {
  const source = await app.run([call('search_files'), complete()]);
  const series = [
    'dogged_runs_started_total{agent="default"}',
    `dogged_model_calls_total{model="${source.final.model}",event="model.replied"}`,
    'dogged_tool_calls_total{tool="search_files",status="ok"}',
  ];
  const [runs, replies, searches] = await scrape(series);
  await app.until(await app.call('runs.fork', { id: source.id, afterTurn: 1 }), 'completed');
  expect(await scrape(series)).toEqual([runs + 1, replies + 1, searches]);
});
