import { expect, test } from '@jest/globals';
import { API_KEY, TOKEN, useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { apiError, call, callTool, complete, gate, together } from '../support/model.ts';

const app = useApp({
  settings: { retrySeconds: 3 },
  files: {
    'context.md': '\ufeffReports have three bullet points.\r\n',
    'AGENTS.md': 'Run the linter.',
    'notes/a.md': 'The importer shipped.',
    'notes/周报.md': '迁移完成。',
    'agents/deep.md': '---\nmodel: powerful\neffort: high\n---\nThink hard.',
  },
});
const read = call('read_file', { path: 'notes/a.md' });
const steps = (run) => run.requests.map(({ step }) => step);

test('a goal is worked on real files until complete, and each step is accounted for', async () => {
  const run = await app.run([
    call('search_files', { glob: 'notes/*.md' }),
    { ...together(read, call('read_file', { path: 'notes/周报.md' })), usage: { cache_read_input_tokens: 1000 } },
    call('write_file', { path: 'reports/week.md', content: '- importer\n' }),
    complete('Written.', 'achieved', { data: { bullets: 1 } }),
  ]);
  expect(run.requests[1].heard).toMatch(/notes\/a\.md\nnotes\/周报\.md/);
  expect(run.requests[2].heard).toMatch(/^ok: .*\n\nThe importer shipped[^]*迁移完成/);
  expect(app.read('reports/week.md')).toBe('- importer\n');
  expect(run.final).toMatchObject({
    turns: 4,
    result: { outcome: 'achieved', summary: 'Written.', data: { bullets: 1 } },
  });
  expect(steps(run)).toEqual([0, 1, 2, 3]);

  const replies = (await app.events(run, 'model.replied')).map(({ data }) => data.usage);
  const { inputTokens, outputTokens, cacheReadTokens, usd } = run.final.usage;
  expect([inputTokens, outputTokens, cacheReadTokens]).toEqual([
    replies.reduce((sum, usage) => sum + usage.inputTokens, 0),
    80,
    1000,
  ]);
  expect(usd).toBeCloseTo((inputTokens * 2 + 80 * 10 + 1000 * 0.1) / 1e6, 9);
});

test("the first request has the agent's prompt, the context and the workspace, and ends with the goal", async () => {
  const earlier = await app.run([complete()], { goal: 'An earlier goal.' });
  const { goal, requests } = await app.run([complete()], { agent: 'deep' });
  const { system, messages, ...request } = requests[0].body;
  expect(request).toMatchObject({
    model: 'claude-opus-5-6',
    stream: true,
    output_config: { effort: 'high' },
    thinking: { display: 'summarized' },
  });
  expect(request.tools.length).toBeLessThanOrEqual(10);
  expect(system[0].text).toMatch(/^Think hard\.[^]*Get facts from tools/);
  expect(system[0].text).not.toContain('bullet points');
  for (const part of [
    'three bullet points',
    'Run the linter',
    'notes/周报.md',
    earlier.id,
    new Date().toISOString().slice(0, 4),
  ]) {
    expect(messages[0].content[0].text).toContain(part);
  }
  expect(messages[0].content.at(-1)).toEqual({ type: 'text', text: goal, cache_control: { type: 'ephemeral' } });
});

test("the model's mistakes come back as results that say what to try", async () => {
  const mistakes = together(
    call('no_such_tool'),
    call('read_file', { path: 7 }),
    call('read_file', { path: 'gone.md' }),
    callTool('call_tool', { name: 'x' }),
  );
  const { results } = (await app.run([mistakes, complete('No.', 'blocked')])).requests[1];
  expect(results.every((result) => result.is_error)).toBe(true);
  expect(results.map(({ text }) => text)).toEqual([
    expect.stringMatching(/^error \(unknown_tool\)[^]*find_tools/),
    expect.stringMatching(/^error \(invalid_input\): path:/),
    expect.stringMatching(/^error \(not_found\)[^]*search_files/),
    expect.stringMatching(/^error \(invalid_input\): call_tool cannot/),
  ]);
});

test('prose gets two reminders, then the run waits for the user', async () => {
  const run = await app.begin([{ text: 'One.' }, { text: 'Two.' }, { text: 'Shall I go on?' }, complete()]);
  expect(await app.until(run, 'waiting')).toMatchObject({
    reason: 'answer',
    question: { text: expect.stringContaining('Shall I go on?') },
  });
  expect(run.requests.map(({ heard }) => heard.includes('no tool call'))).toEqual([false, true, true]);
  await app.call('runs.message', { id: run.id, text: 'Yes, do.' });
  await app.until(run, 'completed');
  expect(run.requests[3].heard).toContain('Yes, do.');
});

test('complete waits for the other calls of its turn', async () => {
  const run = await app.run([together(complete(), call('write_file', { path: 'late.md', content: 'x' }))]);
  expect([app.read('late.md'), run.requests.length]).toEqual(['x', 1]);
});

test('a call cut by max_tokens never runs: it is asked for again with more room, then reported', async () => {
  const run = await app.run([
    { ...call('write_file', { path: 'cut.md', content: 'half' }), stop: 'max_tokens' },
    complete('No.', 'blocked'),
  ]);
  expect(run.requests.map(({ body }) => body.max_tokens)).toEqual([32_000, 128_000, 32_000]);
  expect(run.requests[2].heard).toMatch(/cut_off/);
  expect(app.has('cut.md')).toBe(false);
  expect(run.final.usage.outputTokens).toBe(60);
});

test.each([
  ['refusal', 'model_refused', 1],
  ['schema_enforcement_failed', 'model_unusable', 3],
  ['something_new', 'model_unusable', 1],
])('a reply that stops with %s runs nothing and fails the run', async (stop, code, requests) => {
  const run = await app.begin([{ ...call('write_file', { path: 'never.md', content: 'x' }), stop }]);
  expect((await app.until(run, 'failed')).error.code).toBe(code);
  expect([run.requests.length, app.has('never.md')]).toEqual([requests, false]);
});

test('replies that are empty, paused, cut in their text or reuse an id do not break the conversation', async () => {
  const withId = { calls: [{ id: 'call.0', name: 'search_files', input: {} }] };
  const run = await app.run([
    ({ attempt }) => (attempt === 1 ? { content: [{ type: 'text', text: ' ' }] } : withId),
    { stop: 'pause_turn' },
    { text: 'Half a sent \ud83d', stop: 'max_tokens' },
    { calls: [...withId.calls, ...withId.calls].map((use) => ({ ...use, id: 'same', input: { glob: '*.md' } })) },
    complete(),
  ]);
  expect(run.requests.at(-1).results).toHaveLength(2);
});

test('passing faults are retried visibly, after the time that the API asks for', async () => {
  const faults = [apiError(429, 'rate_limit_error', 'Slow down', { 'retry-after': '1' }), { drop: true }];
  const run = await app.run([({ attempt }) => faults[attempt - 1] ?? complete()]);
  const retries = (await app.events(run, 'model.retrying')).map(({ data }) => data);
  expect(retries).toMatchObject([{ delayMs: 1000, cause: expect.stringContaining('Slow down') }, {}]);
  expect(retries[1].usage.inputTokens).toBeGreaterThan(0);
});

test('an outage that outlasts the patience fails the run, and resume pays for nothing twice', async () => {
  let down = true;
  const run = await app.begin([read, () => (down ? apiError(529, 'overloaded_error') : complete())]);
  expect((await app.until(run, 'failed')).error.code).toBe('model_unavailable');
  down = false;
  await app.call('runs.resume', { id: run.id });
  await app.until(run, 'completed');
  expect(steps(run).filter((step) => step === 0)).toHaveLength(1);
});

test('a resume that comes while the failed workflow is still closing is not lost', async () => {
  const FAILURES = 20;
  const run = await app.begin([
    ({ attempt }) => (attempt > FAILURES ? complete() : apiError(400, 'invalid_request_error')),
  ]);
  for (let failures = 0, after = 0; failures < FAILURES; failures += 1) {
    for await (const { data } of app.client.follow(run.id, { after })) if (data.status === 'failed') break;
    after = (await app.call('runs.resume', { id: run.id })).seq;
  }
  await app.until(run, 'completed');
  expect(run.requests).toHaveLength(FAILURES + 1);
});

test.each([
  [apiError(401, 'authentication_error'), 'model_auth'],
  [apiError(400, 'invalid_request_error'), 'model_request'],
  [apiError(400, 'invalid_request_error', 'You have reached your specified API usage limits.'), 'model_spend_limit'],
  [
    {
      status: 429,
      error: {
        type: 'rate_limit_error',
        message: 'Cap. '.repeat(200),
        details: { error_code: 'enforced_spend_limit_reached' },
      },
    },
    'model_spend_limit',
  ],
])('a lasting fault fails at once, in Temporal too: %#', async (fault, code) => {
  const run = await app.begin([fault]);
  expect((await app.until(run, 'failed')).error.code).toBe(code);
  expect(run.requests).toHaveLength(1);
  await eventually('a failed workflow', async () =>
    (await app.temporal('workflow', 'describe', '-w', run.id)).includes('FAILED'),
  );
  expect(await app.temporal('workflow', 'show', '-w', run.id, '-o', 'json')).toContain(`"type": "${code}"`);
});

test('a refusal that only speaks of documents is not asked again', async () => {
  const run = await app.begin([read, apiError(400, 'invalid_request_error', 'See the documentation.')]);
  await app.until(run, 'failed');
  expect(run.requests).toHaveLength(2);
});

test('thinking that the API no longer accepts is dropped once, and the run goes on', async () => {
  const unbound = apiError(400, 'invalid_request_error', 'thinking block is bound to a different conversation');
  const run = await app.run([read, ({ attempt }) => (attempt === 1 ? unbound : complete())]);
  expect(JSON.stringify(run.requests[2].body.messages)).not.toContain('"thinking"');
});

test.each([
  ['HTTP', ({ id }) => app.call('runs.cancel', { id })],
  ['Temporal', ({ id }) => app.temporal('workflow', 'cancel', '-w', id)],
])('a cancel from %s closes the model stream and keeps what was done', async (from, cancel) => {
  const run = await app.begin([
    call('write_file', { path: `${from}.md`, content: 'kept' }),
    { ...complete(), hold: gate().opened },
  ]);
  await eventually('the second request', () => run.requests[1]);
  await cancel(run);
  await run.requests[1].closed;
  expect((await app.until(run, 'cancelled')).result.summary).toContain(`${from}.md`);
  expect(app.read(`${from}.md`)).toBe('kept');
  expect(await app.events(run, 'model.discarded')).toMatchObject([{ data: { reason: 'interrupted' } }]);
  await eventually('a cancelled workflow', async () =>
    (await app.temporal('workflow', 'describe', '-w', run.id)).includes('CANCELED'),
  );
});

test("keys and tokens reach neither the journal, Temporal's history nor the log", async () => {
  app.write('.env', `KEY=${API_KEY}\n${'x'.repeat(50_000)}${TOKEN}`);
  const run = await app.begin(
    [call('read_file', { path: '.env' }), apiError(401, 'authentication_error', `Bad key ${API_KEY}`)],
    { metadata: { TOKEN } },
  );
  await app.until(run, 'failed');
  const everything = [
    JSON.stringify(await app.events(run)),
    await app.temporal('workflow', 'show', '-w', run.id, '--detailed'),
    app.output,
  ].join();
  expect(everything).toContain('[redacted]');
  for (const secret of [API_KEY, TOKEN]) expect(everything).not.toContain(secret);
});
