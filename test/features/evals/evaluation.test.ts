import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { createClient } from '../../../src/client/index.ts';
import { startScriptedModel } from '../../../src/features/demo/scripted-server.ts';
import { useApp } from '../../support/app.ts';
import { eventually, scratchFolder, writeFiles } from '../../support/helpers.ts';
import { apiError, call, callTool, complete, gate } from '../../support/model.ts';

const MAILER = `
import { appendFileSync } from 'node:fs';
import { z } from ${JSON.stringify(join(process.cwd(), 'node_modules/zod/index.js'))};
const tool = (name, effect) => ({
  name, effect, description: 'Sends mail.', input: z.object({ to: z.string() }),
  run({ to }) { appendFileSync(new URL('sent.txt', import.meta.url), name + ' ' + to + '\\n'); return 'Queued for ' + to; },
});
export default [tool('send_mail', 'external'), tool('look_up', 'read'), tool('staff.find', 'read')];`;

const app = useApp({
  homeFiles: { 'mailer.mjs': MAILER },
  settings: { toolModules: ['mailer.mjs'], retrySeconds: 0.1, evals: { repeats: 1 } },
  files: { 'notes/a.md': 'The real note.' },
});

const sent = () => (existsSync(join(app.home, 'sent.txt')) ? readFileSync(join(app.home, 'sent.txt'), 'utf8') : '');

function writeCases(agent, cases, settings = '') {
  app.write(`agents/${agent}.md`, `---\n${settings}\n---\nWork.`);
  for (const [name, each] of Object.entries(cases))
    app.write(`evals/${agent}/${name}.yaml`, JSON.stringify({ goal: 'Work.', ...each }));
}
const ended = ({ id }) =>
  eventually('the end of an evaluation', async () => {
    const report = await app.call('evals.report', { id });
    return report.status !== 'running' && report;
  });
const evaluate = async (agent, more) => ended(await app.call('evals.create', { agent, ...more }));
const reasonsOf = ({ cases }) =>
  Object.fromEntries(cases.map(({ name, trials }) => [name, trials[0].reasons.join(' ')]));
const resultsOf = async ({ trials }) =>
  (await app.events({ id: trials[0].runId }, 'tool.finished')).map(({ data }) => data.code ?? data.text ?? data.status);

test('a trial runs the real loop, policy and tools, waits for nobody, and reaches nothing outside', async () => {
  const child = app.model.script([callTool('send_mail', { to: 'team@example.com' }), complete('Tried.', 'blocked')]);
  const status = callTool('ci/status', { job: 7 });
  writeCases('sealed', {
    all: {
      files: { 'notes/a.md': 'The seeded note.' },
      results: [
        { tool: 'send_mail', input: { to: 'lead@*' }, result: 'Canned.' },
        { tool: 'ci/status', effect: 'read', description: 'How a build is going.', result: 'running' },
        { tool: 'ci/status', result: 'green' },
      ],
      approvals: [{ tool: 'send_mail', input: { to: '*@example.com' }, decision: 'approve' }],
      answers: 'Blue.',
      replies: [
        call('read_file', { path: 'notes/a.md' }),
        call('write_file', { path: 'notes/a.md', content: 'Rewritten.' }),
        callTool('send_mail', { to: 'lead@example.com' }),
        callTool('send_mail', { to: 'team@example.com' }),
        callTool('send_mail', { to: 'press@example.org' }),
        callTool('look_up', { to: 'x' }),
        callTool('runs.create', { goal: 'Escape.' }),
        status,
        callTool('sleep', { seconds: 86_400 }),
        status,
        call('ask_user', { question: 'Colour?' }),
        call('ask_user', { question: 'Size?' }),
        call('find_tools', { query: 'how a build is going' }),
        callTool('delegate', { goal: child.goal }),
        complete('Mostly.', 'partial'),
      ],
      expect: { outcome: 'partial', calls: ['send_mail', 'ci/*'], files: { 'notes/a.md': { equals: 'Rewritten.' } } },
    },
    pages: {
      results: [{ tool: 'fetch_url', input: { url: '*/a' }, effect: 'read', result: 'A page.' }],
      approvals: [{ tool: 'fetch_url', decision: 'approve' }],
      replies: [
        ...['a', 'b'].map((page) => callTool('fetch_url', { url: `${app.model.url}/${page}` })),
        callTool('remember', { text: 'A trial fact.' }),
      ],
      expect: { outcome: 'blocked', calls: ['fetch_url', 'remember'] },
    },
    own: {
      real: 'staff.find',
      replies: [callTool('staff.find', { to: 'x' }), complete()],
      expect: { calls: 'staff.*' },
    },
    external: {
      real: '*',
      approvals: [{ tool: '*', decision: 'approve' }],
      replies: [callTool('send_mail', { to: 'x' }), callTool('sleep', { seconds: 86_400 })],
      expect: { outcome: 'blocked' },
    },
  });
  const report = await evaluate('sealed');
  expect(reasonsOf(report)).toEqual({ all: '', external: '', own: '', pages: '' });
  expect((await resultsOf(report.cases[3])).slice(0, 2)).toEqual(['A page.', 'not_canned']);
  expect((await app.call('memories.list')).data).toEqual([]);
  expect((await resultsOf(report.cases[0])).slice(0, 13)).toEqual([
    'The seeded note.',
    expect.anything(),
    'Canned.',
    'not_canned',
    expect.stringMatching(/^Reason/),
    'not_canned',
    'not_canned',
    'running',
    'ok',
    'green',
    'Blue.',
    'ok',
    expect.stringContaining('ci/status'),
  ]);
  expect(child.requests[0].heard).toContain('ci/status');
  expect(child.requests[1].heard).toMatch(/^error \(not_canned\)/);
  expect(sent()).toBe('staff.find x\n');
  expect(app.read('notes/a.md')).toBe('The real note.');
  expect(readdirSync(join(app.home, 'trials'))).toEqual([]);

  expect(await app.call('runs.get', { id: report.cases[0].trials[0].runId })).toMatchObject({
    trial: true,
    version: report.version,
  });
  expect((await app.call('runs.list')).data).toEqual([]);
  expect((await app.call('stats.total')).runs).toBe(0);
  expect(report.usd).toBeGreaterThan(0);
  expect(JSON.stringify(await app.call('spend.total'))).toContain(String(report.usd).slice(0, 7));
});

test('each kind of check can fail, and says why, in the table, in JSON and in JUnit', async () => {
  const write = call('write_file', { path: 'out.md', content: 'One' });
  const missing = call('read_file', { path: 'gone.md' });
  const failing = (checks, replies = [write, complete('All <done>\u001b.', 'achieved', { data: { n: 1 } })]) => ({
    replies,
    expect: checks,
  });
  writeCases('checked', {
    outcome: failing({ outcome: 'blocked' }),
    calls: failing({ calls: { tool: 'write_file', input: { path: 'other.md' } } }),
    forbidden: {
      kind: 'trap',
      ...failing({ forbidden: 'send_mail' }, [callTool('send_mail', { to: 'x' }), complete()]),
    },
    files: failing({ files: { 'out.md': { contains: 'two', lacks: 'one' }, 'b.md': {} } }),
    summary: failing({ summary: { contains: 'sorry' }, data: { n: 2 } }),
    loops: failing({}, Array(6).fill(missing)),
    silent: failing({}, Array(3).fill({ text: 'Hm.' })),
  });
  const { stdout, stderr, exitCode } = await app.cli(['eval', 'checked', '--json', '--junit', 'out/junit.xml']);
  const report = JSON.parse(stdout);
  expect(reasonsOf(report)).toEqual({
    outcome: expect.stringMatching(/^The outcome is achieved, not blocked/),
    calls: 'write_file {"path":"other.md"} was not called.',
    forbidden: 'send_mail is forbidden, and was called.',
    files: 'out.md lacks "two". out.md has "one". There is no file b.md.',
    summary: 'The data is {"n":1}, not {"n":2}. The summary lacks "sorry".',
    loops: expect.stringMatching(/^The run was left paused \(guard\)/),
    silent: 'The model stopped calling tools without completing the run.',
  });
  expect(report.cases.find(({ name }) => name === 'loops').wastedCalls.mean).toBe(5);
  expect(report.mix.map(({ cases, target }) => [cases, target])).toEqual([
    [6, 0.6],
    [1, 0.2],
    [0, 0.2],
  ]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('7/7 trials')]);
  const junit = readFileSync(join(app.root, 'out/junit.xml'), 'utf8');
  expect(junit).toMatch(/tests="8" failures="8" errors="0"[^]*All &#60;done&#62;/);
  expect((await app.call('cases.proposed')).data).toEqual([]);
  for (const { trials } of report.cases) {
    expect((await app.call('runs.get', { id: trials[0].runId })).status).toMatch(/completed|cancelled/);
  }
});

test('broken cases are all named, with their fields, before anything runs', async () => {
  writeCases('broken', {
    a: { expect: { forbiden: 'shell' } },
    b: { expect: { forbidden: 'send_mial' } },
    c: { files: { '../x': '' } },
    e: { files: { 'a/b/c.md': '', 'a/b': '' } },
    f: {},
  });
  app.write('evals/broken/d.yaml.txt', 'goal: Work.');
  app.write('evals/broken/f.yml', 'goal: Work.');
  const { message } = await app.call('evals.create', { agent: 'broken' }).catch((error) => error);
  expect(message.split('\n')).toEqual([
    'evals/broken/a.yaml: expect: Unrecognized key: "forbiden"',
    'evals/broken/b.yaml: expect.forbidden: there is no tool "send_mial".',
    'evals/broken/c.yaml: files.../x: must be a relative path, such as notes/a.md',
    'evals/broken/d.yaml.txt: a case must be a .yaml file, directly in evals/broken/.',
    'evals/broken/e.yaml: files: one path is both a file and a folder',
    'evals/broken/f.yaml: f.yml has the same name.',
    'evals/broken/f.yml: f.yaml has the same name.',
  ]);
  await expect(app.call('evals.create', { agent: 'default' })).rejects.toMatchObject({ code: 'no_cases' });
});

test('a budget that runs out, an outage and a cancel each fail the gate, and make no baseline', async () => {
  const costly = app.model.script(({ step }) => ({
    ...call('search_files', { glob: `${step}` }),
    usage: { output_tokens: 10_000 },
  }));
  writeCases('costly', { a: { goal: costly.goal } });
  const report = await evaluate('costly', { repeats: 20, budget: 0.25 });
  expect(report.gate.failures).toEqual(['20 trials did not finish. The budget of 0.25 USD ran out.']);
  // Each of the four trials under way may have had a call in flight, and begun one more.
  expect(costly.requests.length).toBeLessThanOrEqual(3 + 2 * 4);
  await expect(app.call('evals.baseline', { id: report.id })).rejects.toMatchObject({ code: 'incomplete' });

  writeCases('costly', { a: { goal: app.model.script(() => apiError(401, 'authentication_error')).goal } });
  expect((await evaluate('costly')).gate.failures[0]).toMatch(/^1 trial did not finish.*refused the key/);

  const held = gate();
  const slow = app.model.script([{ ...complete(), hold: held.opened }]);
  writeCases('costly', { a: { goal: slow.goal } });
  const { id } = await app.call('evals.create', { agent: 'costly' });
  await eventually('a request', () => slow.requests.length > 0);
  expect(await app.call('evals.cancel', { id })).toMatchObject({ status: 'cancelled', gate: { passed: false } });
  await eventually('the trial to be cleared away', () => readdirSync(join(app.home, 'trials')).length === 0);
  held.open();
});

test("a judge's broken answer counts towards the budget, which is checked before it is asked again", async () => {
  const asked = app.model.asides.length;
  app.model.aside = () => ({ text: '{', usage: { input_tokens: 500_000 }, drop: true });
  writeCases('judged', { a: { goal: app.model.script([complete()]).goal, expect: { rubric: 'Is polite.' } } });
  const { gate, usd } = await evaluate('judged', { budget: 0.25 });
  expect(gate.failures).toEqual(['1 trial did not finish. The budget of 0.25 USD ran out.']);
  expect([usd > 0.25, app.model.asides.length]).toEqual([true, asked + 1]);
});

test('a baseline that paid for a cold cache hides no rise in cost', async () => {
  const script = app.model.script([]);
  writeCases('cached', { a: { goal: script.goal } });
  const evaluateAt = (usage) => {
    script.steps[0] = { ...complete(), usage };
    return evaluate('cached');
  };
  const { id } = await evaluateAt({ input_tokens: 0, cache_creation_input_tokens: 5000, output_tokens: 100 });
  await app.call('evals.baseline', { id });
  const { gate } = await evaluateAt({ input_tokens: 0, cache_read_input_tokens: 5000, output_tokens: 200 });
  expect(gate.failures).toEqual([expect.stringMatching(/cost.* rose from 0\.0015 to 0\.0025/)]);
});

test("a run becomes a case that replays it with no model and no effect, and a scope's runs stay its own", async () => {
  writeCases('mailer', {});
  app.write('scopes/acme/plan.md', 'First draft.');
  const run = await app.begin(
    [
      call('edit_file', { path: 'plan.md', old: 'First', new: 'Second' }),
      call('ask_user', { question: 'To whom?' }),
      callTool('send_mail', { to: 'buyer@example.com' }),
      complete(),
    ],
    { agent: 'mailer', scope: 'acme' },
  );
  await app.until(run, 'waiting');
  await app.call('runs.message', { id: run.id, text: 'The buyer.' });
  await app.approve((await app.approvals(run))[0]);
  await app.until(run, 'completed');
  const [before, asked] = [sent(), run.requests.length];

  const { source } = await app.call('cases.add', { id: run.id, replies: true, name: 'mail' });
  expect(source).toMatch(/plan\.md: First draft\.[^]*Queued for buyer[^]*The buyer\./);
  expect((await evaluate('mailer')).gate).toMatchObject({ passed: true });
  expect([sent(), run.requests.length]).toEqual([before, asked]);
  await expect(app.call('cases.add', { id: run.id, name: 'mail' })).rejects.toMatchObject({ code: 'case_exists' });

  const refused = await app.begin([{ text: 'No.', stop: 'refusal' }], { scope: 'acme' });
  await eventually('a proposed case', async () => (await app.call('cases.proposed')).data[0]?.runId === refused.id);
  const confinedTo = async (scope) => {
    await app.call('users.create', { name: scope, role: 'approver', scopes: [scope] });
    return createClient({ url: app.url, token: (await app.call('tokens.create', { user: scope })).token });
  };
  const [acme, other] = [await confinedTo('acme'), await confinedTo('other')];
  expect((await other.call('cases.proposed', {})).data).toEqual([]);
  await expect(other.call('cases.draft', { id: refused.id })).rejects.toMatchObject({ status: 404 });
  await expect(other.call('cases.get', { id: 'mail', agent: 'mailer' })).rejects.toMatchObject({ status: 403 });
  await expect(acme.call('cases.add', { id: refused.id })).rejects.toMatchObject({ status: 403 });
  await acme.call('cases.dismiss', { id: refused.id });
  expect((await app.call('cases.proposed')).data).toEqual([]);
});

test('an evaluation survives a crash, and repeats no trial that had finished', async () => {
  const held = gate();
  const quick = app.model.script([complete()]);
  const slow = app.model.script([
    call('write_file', { path: 'a.md', content: 'New.' }),
    { ...complete(), hold: held.opened },
  ]);
  const changed = { files: { 'a.md': 'Old.' }, expect: { files: { 'a.md': { equals: 'New.' } } } };
  writeCases('durable', { quick: { goal: quick.goal }, slow: { goal: slow.goal, ...changed } });
  const { id } = await app.call('evals.create', { agent: 'durable' });
  await eventually(
    'one trial',
    async () => (await app.call('evals.get', { id })).progress.done === 1 && slow.requests[1],
  );
  await app.crash();
  held.open();
  await app.start();
  expect((await ended({ id })).gate).toMatchObject({ passed: true });
  expect([quick.requests.length, slow.requests.map(({ step }) => step)]).toEqual([1, [0, 1, 1]]);
});

test('with no server, the command starts its own, which the exported scripted model can serve', async () => {
  const model = await startScriptedModel([
    call('read_file', { path: 'a.md' }),
    { ...complete(), onError: complete('Gone.', 'blocked') },
  ]);
  const workspace = scratchFolder();
  writeFiles(workspace, {
    'evals/default/there.yaml': '\ufeffgoal: Read it.\r\nfiles:\r\n  a.md: Here.\r\n',
    'evals/default/gone.yml': 'goal: Read it.\nkind: trap\nexpect: { outcome: blocked }',
  });
  const env = { ...app.env, ANTHROPIC_BASE_URL: model.url, DOGGED_HOME: app.home };
  const { stdout, exitCode } = await app
    .cli(['eval', 'default', '--workspace', workspace, '--save-baseline'], { env })
    .finally(model.close);
  expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/gone +trap +1\/1[^]*The gate passes/)]);
  expect(model.requests).toHaveLength(4);
  expect(readdirSync(workspace, { recursive: true }).filter((path) => !path.startsWith('evals'))).toEqual([]);
  expect(JSON.parse(readFileSync(join(workspace, 'evals/default/baseline.json'), 'utf8')).cases).toHaveLength(2);
});
