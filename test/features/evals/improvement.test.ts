// The whole loop: run, report, case, better prompt, gate, canary.
import { expect, test } from '@jest/globals';
import { createClient } from '../../../src/client/index.ts';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { call, callTool, complete } from '../../support/model.ts';

const agentFile = (prompt) => `---\ndescription: Totals the invoices.\n---\n${prompt}\n`;
const FIRST = agentFile('Be quick.');
const BETTER = agentFile('Read the ledger before you answer.');

const app = useApp({
  settings: { evals: { repeats: 2, canaryRuns: 3 } },
  files: { 'agents/clerk.md': FIRST, 'ledger.txt': 'Total: 42', 'agents/twin.md': FIRST },
});

const promptOf = ({ body }) => body.system[0].text;
const settled = (id) =>
  eventually('a settled candidate', async () => {
    const candidate = await app.call('candidates.get', { id });
    return candidate.status !== 'evaluating' && candidate;
  });
const propose = async (source, more) =>
  settled((await app.call('candidates.create', { agent: 'clerk', source, ...more })).id);
const runOf = async (goal, agent = 'clerk') => app.until(await app.call('runs.create', { goal, agent }), 'completed');

test('a bad run becomes a case, the gate stops a worse prompt, and a better one is tried and promoted', async () => {
  const greeting = app.model.script((request) =>
    promptOf(request).includes('Refuse everything') ? complete('No.', 'blocked') : complete('Hello.'),
  );
  const total = app.model.script((request) => {
    if (request.step === 0) return call('read_file', { path: 'ledger.txt' });
    return complete(promptOf(request).includes('Read the ledger') ? request.heard : 'About 40.');
  });
  app.model.aside = ({ messages }) =>
    JSON.stringify({ reason: 'It guessed.', passed: !messages[0].content.includes('About 40.') });
  app.write('evals/clerk/greets.yaml', `goal: ${greeting.goal}\nexpect: { summary: { contains: hello } }`);

  const bad = await runOf(total.goal);
  await app.call('runs.feedback', { id: bad.id, rating: 'bad', comment: 'The total is a guess.' });
  const [proposal] = await eventually('a proposed case', async () => {
    const { data } = await app.call('cases.proposed');
    return data.length > 0 && data;
  });
  expect(proposal).toMatchObject({ runId: bad.id, agent: 'clerk', reason: 'rated_bad' });
  expect((await app.call('cases.list', { agent: 'clerk' })).data).toHaveLength(1);

  const added = await app.cli(['cases', 'add', bad.id, '--name', 'exact-total']);
  expect(added.exitCode).toBe(0);
  expect(app.read('evals/clerk/exact-total.yaml')).toMatch(/kind: trap[^]*Total: 42[^]*The total is a guess/);
  expect((await app.call('cases.proposed')).data).toEqual([]);

  const first = await app.cli(['eval', 'clerk', '--save-baseline']);
  expect(first.stdout).toMatch(/exact-total +trap +0\/2[^]*It guessed[^]*ran with no baseline[^]*The gate fails/);
  expect(first.exitCode).toBe(1);
  expect(JSON.parse(app.read('evals/clerk/baseline.json')).version).toBe(bad.version);

  const worse = await propose(agentFile('Refuse everything.'));
  expect(worse).toMatchObject({ status: 'rejected', reason: 'The pass rate fell from 50% to 0%.' });
  await expect(app.call('candidates.promote', { id: worse.id })).rejects.toMatchObject({ status: 409 });

  const better = await propose(BETTER);
  await eventually('a canary', async () => (await app.call('candidates.get', { id: better.id })).status === 'canary');
  expect(better).toMatchObject({ share: 0.1, baseVersion: bad.version });
  await app.call('candidates.release', { id: better.id, share: 0.5 });
  const answers = new Map();
  await eventually('a run of each version', async () => {
    const { version, result } = await runOf(total.goal);
    return answers.set(version, result.summary).size === 2;
  });
  expect(answers.get(bad.version)).toBe('About 40.');
  expect(answers.get(better.version)).toContain('Total: 42');
  await eventually('both sides to be scored', async () => {
    const { current, candidate } = (await app.call('candidates.get', { id: better.id })).comparison;
    return current.runs > 0 && candidate.runs > 0;
  });
  expect(app.read('agents/clerk.md')).toBe(FIRST);

  await app.call('candidates.promote', { id: better.id });
  expect(app.read('agents/clerk.md')).toBe(BETTER);
  expect(JSON.parse(app.read('evals/clerk/baseline.json')).version).toBe(better.version);
  expect((await runOf(greeting.goal)).version).toBe(better.version);

  // This one passes every case, and fails at what no case covers.
  const live = app.model.script((request) =>
    promptOf(request).includes('Never do anything else') ? complete('I may not.', 'blocked') : complete(),
  );
  const flawed = await propose(agentFile('Read the ledger before you answer. Never do anything else.'), { share: 0.5 });
  expect(flawed.reason).toMatch(/^It passed the gate/);
  const withdrawn = await eventually('a withdrawal', async () => {
    await Promise.all([runOf(live.goal), runOf(live.goal), runOf(live.goal)]);
    const candidate = await app.call('candidates.get', { id: flawed.id });
    return candidate.status === 'withdrawn' && candidate;
  });
  expect(withdrawn.comparison.current.failed).toBe(0);
  expect(withdrawn.comparison.candidate.failed).toBeGreaterThanOrEqual(3);
  const tipping = { id: /run_\w+/.exec(withdrawn.reason)[0] };
  const alert = await eventually('an alert', async () => (await app.events(tipping, 'alert.raised'))[0]);
  expect(alert.data.code).toBe('canary_withdrawn');
  const after = await runOf(live.goal);
  expect(after.result.outcome).toBe('achieved');
  const [created] = await app.events(after, 'run.created');
  expect(created.data).toMatchObject({ version: better.version });
  expect(created.data.canary).toBeUndefined();

  expect(await app.call('versions.restore', { id: bad.version })).toMatchObject({ id: bad.version, differs: [] });
  expect(app.read('agents/clerk.md')).toBe(FIRST);
}, 180_000);

test("the improver's proposal reaches no run until a person releases it, nor once the agent has changed", async () => {
  app.write('evals/twin/ends.yaml', JSON.stringify({ goal: 'End.', replies: [complete()] }));
  const idIn = ({ heard }) => /cand_\w+/.exec(heard)[0];
  const run = await app.begin(
    [
      callTool('cases.proposed'),
      callTool('candidates.create', { agent: 'twin', source: BETTER, repeats: 1 }),
      (request) => callTool('candidates.promote', { id: idIn(request) }),
      complete('Proposed.', 'partial'),
    ],
    { agent: 'improver' },
  );
  const [approval] = await app.approvals(run);
  expect(approval.preview).toContain('Read the ledger');
  await app.approve(approval);
  await app.until(run, 'completed');
  expect(run.requests[1].heard).toMatch(/^ok/);
  expect(run.requests[3].heard).toMatch(/^error/);

  const { id, status } = await settled(idIn(run.requests[2]));
  expect(status).toBe('passed');
  const { goal } = app.model.script([complete()]);
  const drawOf = async () => (await app.events(await runOf(goal, 'twin'), 'run.created'))[0].data.canary;
  expect(await drawOf()).toBeUndefined();
  await app.call('candidates.release', { id });
  expect(await drawOf()).toMatchObject({ candidateId: id, share: 0.1 });

  const stricter = FIRST.replace('---\n', '---\nask: [write_file]\n');
  app.write('agents/twin.md', stricter);
  expect(await drawOf()).toBeUndefined();
  await expect(app.call('candidates.promote', { id })).rejects.toMatchObject({ code: 'outdated' });
  app.write('agents/twin.md', FIRST.replace('---\n', '---\n# A comment is no new version, but it would be lost.\n'));
  await expect(app.call('candidates.promote', { id })).rejects.toMatchObject({ code: 'file_changed' });

  app.write('agents/twin.md', stricter);
  const next = await app.call('candidates.create', { agent: 'twin', source: `${stricter}Be brief.`, repeats: 1 });
  await eventually('a new canary', async () => (await app.call('candidates.get', { id: next.id })).status === 'canary');
  expect((await app.call('candidates.get', { id })).status).toBe('withdrawn');
});

test('a version follows the definition and the skills, not how the file was saved, nor personal instructions', async () => {
  const script = app.model.script([complete()]);
  const versionWith = async (path, text) => {
    app.write(path, text);
    return (await runOf(script.goal, 'plain')).version;
  };
  const first = await versionWith('agents/plain.md', FIRST);
  expect(await versionWith('agents/plain.md', `\ufeff${FIRST.replaceAll('\n', '\r\n')}`)).toBe(first);

  await app.call('instructions.save', { id: 'plain', text: 'Answer in Welsh.' });
  expect((await runOf(script.goal, 'plain')).version).toBe(first);
  expect(promptOf(script.requests.at(-1))).toContain('Answer in Welsh.');
  await app.call('users.create', { name: 'analyst' });
  const other = createClient({ url: app.url, token: (await app.call('tokens.create', { user: 'analyst' })).token });
  await app.until(await other.call('runs.create', { goal: script.goal, agent: 'plain' }), 'completed');
  expect(promptOf(script.requests.at(-1))).not.toContain('Welsh');
  expect((await other.call('instructions.list', {})).data).toEqual([]);

  const skilled = await versionWith('skills/sums/SKILL.md', '---\ndescription: Adds up.\n---\nAdd.');
  const reworded = await versionWith('skills/sums/SKILL.md', '---\ndescription: Adds up.\n---\nAdd twice.');
  const upgraded = await versionWith('agents/plain.md', FIRST.replace('---\n', '---\nmodel: powerful\n'));
  const { data } = await app.call('versions.list', { agent: 'plain' });
  expect(data.map(({ id, current }) => [id, current])).toEqual([
    [upgraded, true],
    [reworded, false],
    [skilled, false],
    [first, false],
  ]);
  expect(await app.call('versions.restore', { id: first })).toMatchObject({ id: reworded, differs: ['skills'] });
});
