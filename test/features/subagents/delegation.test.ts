import { expect, test } from '@jest/globals';
import { readTrajectory } from '../../../src/features/history/trajectory.ts';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { apiError, call, callTool, complete, gate, together } from '../../support/model.ts';

const app = useApp({
  settings: { guards: { depth: 2, breadth: 3 } },
  files: {
    'agents/narrow.md': '---\ntools: [delegate, read_file]\n---\nRead only.',
    'agents/careful.md': '---\nask: [write_file]\n---\nAsk first.',
  },
});
const delegate = ({ goal }, agent) => callTool('delegate', { goal, agent });
const childrenOf = async ({ id }) => (await app.call('runs.list', { parentId: id })).data;
const look = ({ step }) => call('search_files', { glob: `${step}.md` });

test('sub-agents run side by side as child workflows, and their guesses are marked', async () => {
  const both = gate();
  const findings = [
    { claim: 'The price is 40.', source: 'prices.md', confidence: 0.95 },
    { claim: 'It will rise.', confidence: 0.9 },
  ];
  const first = app.model.script([{ ...complete('Priced.', 'achieved', { findings }), hold: both.opened }]);
  const second = app.model.script([() => (both.open(), complete('Counted.'))]);
  const run = await app.run([together(delegate(first), delegate(second)), complete()]);

  const [priced, counted] = run.requests[1].results.map(({ text }) => text);
  expect(priced).toMatch(
    /with a source:\n- The price is 40\. \(source: prices\.md; confidence 0\.95; as of 2[^]*Guesses.*\n- It will rise/,
  );
  expect(counted).toMatch(/Counted[^]*Treat the report as a guess/);
  expect(JSON.stringify(first.requests[0].body)).not.toContain(second.goal);
  const [child] = await childrenOf(run);
  const described = JSON.parse(await app.temporal('workflow', 'describe', '-w', child.id, '-o', 'json'));
  expect(described.workflowExecutionInfo.parentExecution.workflowId).toBe(run.id);
});

test("Temporal's history holds no word of a scoped run or its child, while the journal has the whole error", async () => {
  const failure = { status: 400, error: { type: 'invalid_request_error', message: 'No such street: Quarry Lane.' } };
  const child = app.model.script([call('Quarry'), failure], 'Find Quarry Lane.');
  const steps = [
    together(call('search_files', { pattern: 'Quarry' }), call('write_file', { path: 'Quarry.md', content: 'x' })),
    delegate(child),
    failure,
  ];
  const run = await app.begin(steps, { scope: 'hush', goal: 'Deliver to Quarry Lane.' });
  expect((await app.until(run, 'failed')).error.message).toContain('Quarry Lane');

  const histories = [];
  for (const { id } of [run, ...(await childrenOf(run))]) {
    await eventually('a failed workflow', async () =>
      (await app.temporal('workflow', 'describe', '-w', id)).includes('FAILED'),
    );
    const json = await app.temporal('workflow', 'show', '-w', id, '-o', 'json');
    histories.push(json.replace(/(?<="data": ")[^"]*/g, (data) => Buffer.from(data, 'base64').toString()));
  }
  expect(histories).toEqual([expect.stringContaining('"label":"write_file"'), expect.stringContaining('"Turn 2"')]);
  expect(histories.join()).not.toContain('Quarry');
});

test('a child has no tool that its parent lacks, and asks wherever its parent would', async () => {
  const write = call('write_file', { path: 'child.md', content: 'x' });
  const refused = app.model.script([write, complete('No.', 'blocked')]);
  await app.run([delegate(refused), complete()], { agent: 'narrow' });
  expect(refused.requests[1].heard).toContain('not_allowed');

  const run = await app.begin([delegate(app.model.script([write, complete()])), complete()], { agent: 'careful' });
  const [approval] = await app.approvals(run);
  expect(approval.runId).not.toBe(run.id);
  await eventually(
    'the root to show it',
    async () => (await app.call('runs.get', { id: run.id })).reason === 'approval',
  );
  await app.approve(approval);
  await app.until(run, 'completed');
  expect(app.read('child.md')).toBe('x');
});

test("a grandchild's question is asked and answered at the root", async () => {
  const grandchild = app.model.script([call('ask_user', { question: 'Which year?' }), complete()]);
  const run = await app.begin([delegate(app.model.script([delegate(grandchild), complete()])), complete()]);
  const { question } = await eventually('the question', async () => {
    const root = await app.call('runs.get', { id: run.id });
    return root.question && root;
  });
  expect(question.text).toBe('Which year?');
  await app.call('runs.message', { id: run.id, text: '1999' });
  await app.until(run, 'completed');
  expect(grandchild.requests[1].heard).toContain('1999');
});

test("a sub-agent's question is answered by its id through a paused root, and a late answer is refused", async () => {
  const child = app.model.script([...['One?', 'Two?'].map((question) => call('ask_user', { question })), complete()]);
  const { id } = await app.begin([delegate(child), complete()]);
  const asked = (text) =>
    eventually(text, async () => {
      const { question } = await app.call('runs.get', { id });
      return question?.text === text && question;
    });
  const first = await asked('One?');
  await app.call('runs.pause', { id });
  await app.until({ id: first.from }, 'paused');
  expect((await app.call('runs.message', { id, text: 'Be brief.' })).question).toEqual(first);

  const answer = { id, text: 'Yes', questionId: first.id };
  await app.client.call('runs.message', answer, { idempotencyKey: 'first' });
  await eventually('the question to leave the root', async () => !(await app.call('runs.get', { id })).question);
  await app.call('runs.resume', { id });
  const second = await asked('Two?');
  await app.client.call('runs.message', answer, { idempotencyKey: 'first' });
  await expect(app.call('runs.message', answer)).rejects.toMatchObject({ status: 409 });
  await app.call('runs.message', { id, text: 'No', questionId: second.id });
  await app.until({ id }, 'completed');
  expect((await app.events({ id: first.from }, 'message.received')).map(({ data }) => data.text)).toEqual([
    'Yes',
    'No',
  ]);
});

test('depth and breadth are limited', async () => {
  const leaf = () => app.model.script([complete()]);
  const deepest = app.model.script([delegate(leaf()), complete('No.', 'blocked')]);
  await app.run([delegate(app.model.script([delegate(deepest), complete()])), complete()]);
  expect(deepest.requests[1].heard).toContain('too_many_agents');

  const wide = await app.run([together(...[1, 2, 3, 4, 5].map(() => delegate(leaf()))), complete('Some.', 'partial')]);
  expect(wide.requests[1].results.map((result) => !result.is_error)).toEqual([true, true, true, false, false]);
});

test("a run's cost is given with that of its sub-agents, at any depth", async () => {
  const middle = app.model.script([delegate(app.model.script([complete()])), complete()]);
  const { id, final, requests } = await app.run([delegate(middle), complete()]);
  const [leaf, child, root] = (await app.call('runs.list', { limit: 3 })).data;
  expect(leaf.treeUsage).toEqual(leaf.usage);
  expect(child.treeUsage.usd).toBeCloseTo(child.usage.usd + leaf.usage.usd, 9);
  expect(root).toMatchObject({ turns: 2, treeTurns: 5, treeUsage: { outputTokens: 100 } });
  expect(final.treeUsage).toEqual(root.treeUsage);
  expect(requests[1].heard).toContain(`3 turns, ${child.treeUsage.usd.toFixed(4)} USD`);
  expect((await app.call('runs.report', { id })).treeUsage).toEqual(root.treeUsage);
  expect((await app.cli(['runs', 'get', id])).stdout).toMatch(/^turns: +5$/m);

  const { text } = await app.http('GET', `/v1/runs/${id}/trajectory`);
  const withoutTotals = text.replace(/"treeUsage":\{.*?\},"treeTurns":\d+/g, '"unknown":0');
  expect(withoutTotals).not.toContain('treeUsage');
  expect(readTrajectory(withoutTotals).runs.map(({ run }) => run.treeTurns)).toEqual([5, 3, 1]);
});

test("a child spends its root's budget, which pauses and resumes the whole tree", async () => {
  const child = app.model.script((request) => (request.step < 5 ? look(request) : complete('Looked.')));
  const run = await app.begin([delegate(child), complete()], { limits: { turns: 4 } });
  expect((await app.until(run, 'paused')).result.summary).toMatch(/sub-agent .* is paused\. The limit of 4 turns/);
  expect(child.requests).toHaveLength(3);
  const { result, treeUsage } = await app.call('runs.get', { id: run.id });
  expect(result.summary).toContain(`with its sub-agents: 4 turns, ${treeUsage.usd.toFixed(4)} USD`);
  expect(await app.call('runs.resume', { id: run.id, limits: { turns: 20 } })).toMatchObject({ treeTurns: 4 });
  await app.until(run, 'completed');
  expect(child.requests.map(({ step }) => step)).toEqual([0, 1, 2, 3, 4, 5]);
});

test("a run that an agent starts has its parent's metadata only, and can be resumed after its root's end", async () => {
  const rootDone = gate();
  const script = app.model.script([{ ...look({ step: 0 }), hold: rootDone.opened }, look, complete()]);
  const start = callTool('runs.create', { goal: script.goal, metadata: { admin: true } });
  await app.run([start, complete()], { limits: { turns: 4 }, metadata: { customer: 'c-1' } });
  rootDone.open();
  const [child] = (await app.call('runs.list', { limit: 1 })).data;
  expect(child.metadata).toEqual({ customer: 'c-1' });
  await app.until(child, 'paused');
  await app.call('runs.resume', { id: child.id, limits: { turns: 20 } });
  await app.until(child, 'completed');
});

test('a failed child is an error for its parent, and a cancel reaches a working one', async () => {
  const held = app.model.script([{ ...complete(), hold: gate().opened }]);
  const run = await app.begin([delegate(app.model.script([apiError(400, 'invalid_request_error')])), delegate(held)]);
  await eventually("the child's request", () => held.requests[0]);
  expect(run.requests[1].heard).toContain('child_failed');
  await app.call('runs.cancel', { id: run.id });
  await held.requests[0].closed;
  await app.until((await childrenOf(run))[0], 'cancelled');
  expect((await app.until(run, 'cancelled')).result.summary).toMatch(
    /with its sub-agents: [^]*What its sub-agents did/,
  );
});

test.each([
  ['cost', { usd: 0.3 }, 3],
  ['turns', { turns: 3 }, 2],
])(
  'sub-agents that start together keep within their shared limit of %s, or one call past it',
  async (_, limits, most) => {
    const costly = { ...call('search_files'), usage: { output_tokens: 12_000 } };
    const children = [1, 2, 3].map(() => app.model.script(() => costly));
    const run = await app.begin([together(...children.map((child) => delegate(child)))], { limits });
    await app.until(run, 'paused');
    await eventually('the sub-agents to stop', async () =>
      (await childrenOf(run)).every(({ status }) => status !== 'running' && status !== 'queued'),
    );
    expect(children.flatMap(({ requests }) => requests)).toHaveLength(most);
  },
);
