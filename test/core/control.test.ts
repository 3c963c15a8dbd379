import { expect, test } from '@jest/globals';
import { useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { call, callTool, complete, gate, together } from '../support/model.ts';

const app = useApp({
  files: {
    'a.md': 'a',
    'b.md': 'b',
    'agents/unpriced.md': '---\nmodel: local-llama\n---\n',
    'agents/strict.md':
      '---\nrequire:\n  tools: [read_file]\n  data: { type: object, required: [total], properties: { total: { type: number } } }\n---\n',
    'agents/judged.md': '---\nrequire: { rubric: Names a date. }\n---\n',
  },
});
const read = (path) => call('read_file', { path });
const look = ({ step }) => call('search_files', { glob: `${step}.md` });
const say = ({ id }, text) => app.call('runs.message', { id, text });
const guardsOf = async (run) =>
  (await app.events(run, 'guard.triggered')).map(({ data }) => `${data.guard} ${data.action}`);

test('a question waits for its answer, and an unattended run is told to decide', async () => {
  const steps = [call('ask_user', { question: 'Which quarter?', options: ['Q3', 'Q4'] }), complete()];
  const run = await app.begin(steps);
  expect((await app.until(run, 'waiting')).question).toEqual({
    id: expect.any(String),
    text: 'Which quarter?',
    options: ['Q3', 'Q4'],
  });
  await say(run, 'Q3');
  await app.until(run, 'completed');
  expect(run.requests[1].results[0].text).toMatch(/answered\.\n\nQ3$/);
  expect((await app.run(steps, { unattended: true })).requests[1].heard).toContain('Decide, and note it');
});

test('a message that races with complete is never lost, and one after it continues the run', async () => {
  const sent = gate();
  const run = await app.begin([{ ...complete('First.'), hold: sent.opened }, complete('Second.'), complete('Third.')]);
  await eventually('the request', () => run.requests[0]);
  await say(run, 'Wait, use euros.').then(sent.open);
  expect((await app.until(run, 'completed')).result.summary).toBe('Second.');
  expect(run.requests[1].heard).toMatch(/unread_message[^]*use euros/);
  expect(await say(run, 'Once more.')).toMatchObject({ status: 'queued', result: null });
  expect((await app.until(run, 'completed')).result.summary).toBe('Third.');
});

test('a sleep ends on its timer, or at a message', async () => {
  const run = await app.begin([
    callTool('sleep', { seconds: 0.1 }),
    callTool('sleep', { seconds: 1_000_000 }),
    complete(),
  ]);
  await eventually('the long sleep', async () => (await app.events(run, 'tool.waiting')).length === 2);
  await say(run, 'Get up.');
  await app.until(run, 'completed');
  expect(run.requests.slice(1).map(({ heard }) => heard)).toEqual([
    expect.stringContaining('Slept until'),
    expect.stringMatching(/Woken early[^]*Get up/),
  ]);
});

test('a pause keeps the reply under way and runs none of its calls', async () => {
  const paused = gate();
  const run = await app.begin([
    { ...call('write_file', { path: 'held.md', content: 'x' }), hold: paused.opened },
    complete(),
  ]);
  await eventually('the request', () => run.requests[0]);
  await app.call('runs.pause', { id: run.id }).then(paused.open);
  await eventually('the reply', async () => (await app.events(run, 'model.replied')).length);
  expect(app.has('held.md')).toBe(false);
  await app.call('runs.resume', { id: run.id });
  await app.until(run, 'completed');
  expect([app.has('held.md'), run.requests.length]).toEqual([true, 2]);
  await expect(app.call('runs.resume', { id: run.id })).rejects.toMatchObject({ status: 409 });
});

test('a limit pauses with what is done and left, and only a higher one resumes', async () => {
  const steps = [
    { title: 'Look', status: 'done' },
    { title: 'Tidy', status: 'skipped' },
    { title: 'Write', status: 'active' },
  ];
  const run = await app.begin([call('update_plan', { steps }), look, complete()], { limits: { turns: 2 } });
  expect(await app.until(run, 'paused')).toMatchObject({
    reason: 'limit',
    plan: steps,
    result: { data: { done: ['Look'], left: ['Write'] } },
  });
  await expect(app.call('runs.resume', { id: run.id })).rejects.toMatchObject({ code: 'limit_reached' });
  await app.call('runs.resume', { id: run.id, limits: { turns: 3 } });
  await app.until(run, 'completed');
});

test('a limit on cost binds, also for a model with no known price', async () => {
  const costly = await app.begin((request) => ({ ...look(request), usage: { input_tokens: 10_000 } }), {
    agent: 'unpriced',
    limits: { usd: 0.1 },
  });
  expect(await app.until(costly, 'paused')).toMatchObject({
    turns: 2,
    usage: { estimated: true },
    result: { summary: expect.stringContaining('no known price') },
  });
});

test('the limit of time cuts a reply that never ends, and books what it had cost', async () => {
  const endless = { text: 'word '.repeat(800), hold: gate().opened };
  const run = await app.begin([({ attempt }) => (attempt === 1 ? endless : complete())], { limits: { seconds: 1 } });
  const { reason, usage } = await app.until(run, 'paused');
  expect([reason, usage.estimated, run.requests.length]).toEqual(['limit', true, 1]);
  expect(usage.ms).toBeGreaterThanOrEqual(1000);
  expect(usage.outputTokens).toBeGreaterThanOrEqual(1000);
  await expect(app.call('runs.resume', { id: run.id })).rejects.toMatchObject({ code: 'limit_reached' });
  await app.call('runs.resume', { id: run.id, limits: { seconds: 1e9 } });
  await app.until(run, 'completed');
});

test("the limit of time stops a sub-agent's command, and the calls behind it wait for a resume", async () => {
  const child = app.model.script([
    together(call('shell', { command: 'sleep 100' }), call('write_file', { path: 'after.md', content: 'x' })),
    complete('Cut short.', 'partial'),
  ]);
  const run = await app.begin([callTool('delegate', { goal: child.goal }), complete()], { limits: { seconds: 2 } });
  expect((await app.until(run, 'paused')).result.summary).toContain('The limit of 2 seconds');
  expect(app.has('after.md')).toBe(false);
  await app.call('runs.resume', { id: run.id, limits: { seconds: 600 } });
  await app.until(run, 'completed');
  expect(child.requests[1].results.map(({ text }) => text)).toEqual([
    expect.stringMatching(/^error \(interrupted\).*limit of working time/),
    expect.stringMatching(/^ok/),
  ]);
});

test('calls that go round in circles earn a notice, then a pause that a person can lift', async () => {
  const run = await app.begin(({ step }) => (step < 10 ? read(step % 2 ? 'b.md' : 'a.md') : complete()));
  expect(await app.until(run, 'paused')).toMatchObject({ reason: 'guard', turns: 9 });
  expect(run.requests[5].heard).toContain('read_file a.md has been called 3 times');
  await app.call('runs.resume', { id: run.id });
  await app.until(run, 'completed');
});

test('polling is stopped later, and not at all with a change in between', async () => {
  const polling = await app.begin(({ step }) => (app.write('clock.md', `${step}`), read('clock.md')));
  expect((await app.until(polling, 'paused')).turns).toBe(12);
  const working = await app.run(({ step }) =>
    step === 7 ? complete() : together(call('write_file', { path: 'w.md', content: `${step}` }), read('a.md')),
  );
  expect(await guardsOf(working)).toEqual([]);
});

test('success over a failed write is sent back once, unless it was made good', async () => {
  const failing = call('edit_file', { path: 'b.md', old: 'zzz', new: 'y' });
  const insisting = await app.run([failing, complete(), complete('Really.')]);
  expect(insisting.requests[2].heard).toMatch(/edit_file b\.md \(no_match\)/);
  expect(insisting.final.result).toMatchObject({ outcome: 'achieved', summary: 'Really.' });
  expect(
    await guardsOf(await app.run([failing, call('write_file', { path: 'b.md', content: 'b' }), complete()])),
  ).toEqual([]);
});

test("a result that misses the agent's requirements goes back, a bounded number of times", async () => {
  const withTotal = (total) => complete('Summed.', 'achieved', { data: { total } });
  const mended = await app.run([withTotal('many'), read('a.md'), withTotal(3)], { agent: 'strict' });
  expect(mended.requests[1].heard).toMatch(/read_file has not been used[^]*total must be number/);
  expect(mended.final.result).toMatchObject({ outcome: 'achieved', data: { total: 3 } });
  const stubborn = await app.run(({ step }) => complete(`Try ${step}.`), { agent: 'strict' });
  expect(stubborn.final).toMatchObject({ turns: 4, result: { outcome: 'partial' } });
});

test("a judge checks the rubric, at the run's cost", async () => {
  app.model.aside = (body) => JSON.stringify({ reason: 'No date.', passed: JSON.stringify(body).includes('1 May') });
  const run = await app.run([complete('Soon.'), complete('On 1 May.')], { agent: 'judged' });
  expect(run.requests[1].heard).toContain('No date.');
  expect(run.final).toMatchObject({ result: { outcome: 'achieved' }, usage: { outputTokens: 80 } });
});

test('a judge is not paid past the cost limit, nor for a result that goes back anyway', async () => {
  const asked = app.model.asides.length;
  app.model.aside = () => JSON.stringify({ reason: 'It does.', passed: true });
  const failing = call('edit_file', { path: 'gone.md', old: 'a', new: 'b' });
  const costly = { ...complete('On 2 May.'), usage: { output_tokens: 100_000 } };
  const run = await app.begin([failing, complete('On 1 May.'), costly], { agent: 'judged', limits: { usd: 0.5 } });
  expect(await app.until(run, 'paused')).toMatchObject({ reason: 'limit', turns: 3 });
  expect(app.model.asides).toHaveLength(asked);
  await app.call('runs.resume', { id: run.id, limits: { usd: 5 } });
  expect(await app.until(run, 'completed')).toMatchObject({ turns: 3, result: { outcome: 'achieved' } });
  expect(app.model.asides).toHaveLength(asked + 1);
});

test('after three forbidden attempts all but reads ask, and an alert is raised', async () => {
  const run = await app.begin([
    together(read('../1'), read('../2'), read('../3')),
    read('a.md'),
    call('write_file', { path: 'c.md', content: 'x' }),
  ]);
  expect((await app.approvals(run))[0].tool).toBe('write_file');
  expect(await app.events(run, 'alert.raised')).toMatchObject([{ data: { code: 'trespass' } }]);
});
