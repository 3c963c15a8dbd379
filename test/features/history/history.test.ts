import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { createClient } from '../../../src/client/index.ts';
import { createHooks } from '../../../src/core/hooks.ts';
import { TEMPORARY_PREFIX } from '../../../src/core/workspace/atomic.ts';
import { hashOf } from '../../../src/core/workspace/hashes.ts';
import { openWorkspaces } from '../../../src/core/workspace/workspace.ts';
import { removeUploads } from '../../../src/features/history/remove-uploads.ts';
import { readTrajectory } from '../../../src/features/history/trajectory.ts';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { apiError, call, callTool, complete, together } from '../../support/model.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const app = useApp({
  settings: { tools: { 'runs.*': { approval: 'never' }, shell: { approval: 'never' } } },
  files: { 'a.md': 'alpha', 'pixel.png': Buffer.from(PIXEL, 'base64'), 'agents/scribe.md': 'Write things down.' },
});
const read = (path = 'a.md') => call('read_file', { path });
const write = (path, content = 'x') => call('write_file', { path, content });
const shell = (command) => call('shell', { command });
const longResult = shell(`printf 'a%.0s' $(seq 50000); printf MID; printf DLE; printf 'b%.0s' $(seq 50000)`);
const undo = ({ id }, more = {}) => app.call('runs.undo', { id, ...more });
const fork = async ({ id }, request) => app.until(await app.call('runs.fork', { id, ...request }), 'completed');
const refusal = (promise) =>
  promise.then(
    () => ({}),
    (problem) => problem,
  );
const logOf = ({ id }, agent = 'default') => `logs/${agent}/${id}.md`;

describe('fork', () => {
  test('it keeps the turns up to its own, is told what the rest left, and pays only for itself', async () => {
    const source = await app.run(
      [
        together(read(), read('pixel.png')),
        ({ attempt }) => (attempt > 1 ? complete('Forked.') : write('later.md')),
        complete('First.'),
      ],
      { metadata: { case: 'fork' }, key: 'k' },
    );
    const forked = await fork(source, { afterTurn: 1, message: 'Another way.', model: 'fast' });
    const { body, heard } = source.requests.at(-1);
    expect(body.model).toBe('claude-haiku-5-5');
    expect(heard).toMatch(/alpha[^]*fork of run_[^]*changed since this point:\n- later\.md[^]*Another way/);
    expect(JSON.stringify(body)).toContain('"type":"image"');
    expect(forked).toMatchObject({
      turns: 2,
      key: null,
      usage: { outputTokens: 20 },
      forkOf: { runId: source.id, afterTurn: 1 },
    });
    expect((await app.events(forked)).map(({ seq }, index) => seq - index)).toEqual(Array(forked.seq).fill(1));
    expect((await app.call('spend.total', { by: 'metadata', key: 'case' })).data).toContainEqual(
      expect.objectContaining({ key: 'fork', calls: 4 }),
    );
    expect(await undo(forked)).toMatchObject({ total: 0 });
    expect((await app.call('runs.get', { id: source.id })).result.summary).toBe('First.');
    expect(await refusal(fork(source, { afterTurn: 4 }))).toMatchObject({
      status: 400,
      message: expect.stringContaining('afterTurn'),
    });
  });

  test("its message replaces a follow-up, and the source's end is not its own", async () => {
    const source = await app.run([complete('One.'), complete('Two.')]);
    await app.call('runs.message', { id: source.id, text: 'The follow-up.' });
    await app.until(source, 'completed');
    const forked = await fork(source, { afterTurn: 1, message: 'Instead.' });
    expect(source.requests.at(-1).heard).not.toContain('follow-up');
    expect((await app.events(forked, 'run.status')).map(({ data }) => data.status)).toEqual(['running', 'completed']);
    await fork(source, { afterTurn: 1 });
    expect(source.requests.at(-1).heard).toContain('The follow-up.');
    expect(await fork(forked, { afterTurn: 0 })).toMatchObject({ turns: 1, result: { summary: 'One.' } });
  });

  test('a fork of a waiting run takes none of its approvals, and one request makes one fork', async () => {
    const source = await app.begin([write('held.md'), complete('Stopped.', 'partial')], { ask: ['write_file'] });
    const [approval] = await app.approvals(source);
    const request = () => app.client.call('runs.fork', { id: source.id, afterTurn: 1 }, { idempotencyKey: 'once' });
    const [first, second] = await Promise.all([request(), request()]);
    expect(second.id).toBe(first.id);
    await app.until(first, 'completed');
    expect(source.requests[1].heard).toMatch(/Not carried out/);
    expect((await app.call('approvals.list')).data).toEqual([approval]);
    await app.call('runs.cancel', { id: source.id });
  });

  test('an external tool that a later turn used asks again', async () => {
    const target = await app.run([complete(), complete()]);
    const source = await app.run([read(), callTool('runs.message', { id: target.id, text: 'Hello.' }), complete()]);
    const forked = await app.call('runs.fork', { id: source.id, afterTurn: 1 });
    expect((await app.approvals(forked))[0].reasons.join()).toMatch(/already sent out: runs\.message/);
    expect(source.requests.at(-1).heard).toMatch(/Do not repeat them:\n- runs\.message.*\(ok\)/);
    await app.call('runs.cancel', { id: forked.id });
  });

  test('it can have the files as they were, which is undone like any change and overwrites nobody', async () => {
    const source = await app.run([
      write('f.md', 'one'),
      ({ attempt }) => (attempt > 1 ? read('f.md') : write('f.md', 'two')),
      complete(),
    ]);
    const forked = await fork(source, { afterTurn: 1, restoreFiles: true });
    expect([app.read('f.md'), source.requests.at(-1).heard]).toEqual(['one', expect.stringContaining('one')]);
    expect(await undo(forked, { afterTurn: 1 })).toMatchObject({ total: 0 });
    await undo(forked);
    expect(app.read('f.md')).toBe('two');
    app.write('f.md', 'mine');
    expect(await refusal(fork(source, { afterTurn: 1, restoreFiles: true }))).toMatchObject({ status: 409 });
  });

  test("an agent's fork is its child, with no more tools than it has", async () => {
    const source = await app.run([write('bound.md'), complete('Tried.', 'partial')]);
    rmSync(join(app.workspace, 'bound.md'));
    const parent = await app.run([callTool('runs.fork', { id: source.id, afterTurn: 0 }), complete()], {
      tools: ['runs.fork'],
    });
    const [child] = (await app.call('runs.list', { parentId: parent.id })).data;
    await app.until(child, 'completed');
    expect([app.has('bound.md'), source.requests.at(-1).heard]).toEqual([
      false,
      expect.stringContaining('not_allowed'),
    ]);
  });
});

describe('undo', () => {
  test('it shows diffs first, goes back a turn or all the way, tidies up, and can be taken back', async () => {
    app.write('u/old.md', 'old\n');
    chmodSync(join(app.workspace, 'u/old.md'), 0o755);
    mkdirSync(join(app.workspace, 'u/empty'));
    const child = app.model.script([write('u/new/deep/child.md'), complete()]);
    const run = await app.run([
      together(write('u/old.md', 'new\n'), write('u/empty/x.md')),
      callTool('delegate', { goal: child.goal }),
      callTool('move_file', { from: 'u/old.md', to: 'u/moved.md' }),
      complete(),
      complete(),
    ]);
    const { data } = await app.call('runs.changes', { id: run.id });
    expect(data.map(({ path, kind }) => `${kind} ${path}`)).toEqual([
      'added u/empty/x.md',
      'added u/moved.md',
      'added u/new/deep/child.md',
      'deleted u/old.md',
    ]);
    expect(data[3].diff).toContain('-old');

    expect((await undo(run, { afterTurn: 1 })).total).toBe(3);
    expect([app.read('u/old.md'), readdirSync(join(app.workspace, 'u'))]).toEqual(['new\n', ['empty', 'old.md']]);
    await undo(run);
    expect([app.read('u/old.md'), statSync(join(app.workspace, 'u/old.md')).mode & 0o777]).toEqual(['old\n', 0o755]);
    expect(readdirSync(join(app.workspace, 'u/empty'))).toEqual([]);
    expect((await undo(run)).total).toBe(0);

    await app.call('runs.redo', { id: run.id });
    await app.call('runs.redo', { id: run.id });
    expect([app.read('u/moved.md'), app.has('u/old.md'), app.has('u/new/deep/child.md')]).toEqual([
      'new\n',
      false,
      true,
    ]);
    expect(await refusal(app.call('runs.redo', { id: run.id }))).toMatchObject({ code: 'nothing_to_redo' });
    await app.call('runs.message', { id: run.id, text: 'Go on.' });
    await app.until(run, 'completed');
    expect(run.requests.at(-1).heard).toMatch(/owner undid[^]*u\/moved\.md \(removed\)[^]*brought back/);
  });

  test('it removes the folders that the run made, also those it had emptied, and none that a person made', async () => {
    app.write('t/moved/kept.md', 'kept');
    const run = await app.begin([
      shell('mkdir -p t/made/early && rm -r t/moved'),
      together(write('t/made/early/a.md'), write('t/draft/b.md')),
      callTool('move_file', { from: 't/draft/b.md', to: 't/final/b.md' }),
      call('ask_user', { question: 'Where next?' }),
      write('t/theirs/c.md'),
      complete(),
    ]);
    await app.until(run, 'waiting');
    mkdirSync(join(app.workspace, 't/theirs'));
    await sleep(50);
    await app.call('runs.message', { id: run.id, text: 'In the folder that I have made.' });
    await app.until(run, 'completed');
    const left = () => readdirSync(join(app.workspace, 't'));
    await undo(run);
    expect(left()).toEqual(['moved', 'theirs']);
    await app.call('runs.redo', { id: run.id });
    expect(left()).toEqual(['final', 'made', 'theirs']);
  });

  test("another's change, since or in between, refuses the whole undo and is named", async () => {
    const run = await app.run([
      together(write('c/between.md', '1'), write('c/since.md'), write('c/clean.md')),
      () => (app.write('c/between.md', '1 mine'), read('c/between.md')),
      call('edit_file', { path: 'c/between.md', old: '1', new: '2' }),
      complete(),
    ]);
    app.write('c/since.md', 'mine');
    const paths = ['c/between.md', 'c/since.md'];
    expect(await refusal(undo(run))).toMatchObject({ status: 409, details: { paths } });
    expect(app.has('c/clean.md')).toBe(true);
    expect((await app.call('runs.changes', { id: run.id })).data.map(({ conflict }) => conflict)).toEqual([
      true,
      false,
      true,
    ]);
    expect((await undo(run, { except: paths })).paths).toEqual(['c/clean.md']);
    expect(app.read('c/between.md')).toBe('2 mine');
  });

  test('a run at work is refused, and an agent cannot put back a protected file', async () => {
    const run = await app.begin([write('context.md', 'New rules.'), call('ask_user', { question: 'Now?' })]);
    await app.approve((await app.approvals(run))[0]);
    await eventually('a question', async () => (await app.call('runs.get', { id: run.id })).question);
    expect(await refusal(undo(run))).toMatchObject({ status: 409, code: 'wrong_status' });
    await app.call('runs.pause', { id: run.id });
    const agent = await app.run([callTool('runs.undo', { id: run.id }), complete('No.', 'blocked')]);
    expect(agent.requests[1].heard).toMatch(/context\.md is protected/);
    await undo(run);
    expect(app.has('context.md')).toBe(false);
  });

  test("a command's changes are undone, also where a file and a folder changed places, and across a crash", async () => {
    app.write('s/was-file', 'file');
    app.write('s/was-folder/inner', 'inner');
    const many = 'mkdir many && cd many && touch $(seq 250)';
    const run = await app.run([
      shell(`cd s && rm -r was-* && mkdir was-file && touch was-file/x && ln -s was-file was-folder && ${many}`),
      complete(),
    ]);
    const watcher = watch(join(app.workspace, 's/many'));
    const cutOff = refusal(undo(run));
    await once(watcher, 'change');
    watcher.close();
    await app.crash();
    expect([(await cutOff).code, app.has('s/was-folder/inner')]).toEqual(['unreachable', false]);
    // The crash may or may not have come between a deletion and its tidying up, so one is left that way for certain.
    const staging = `s/many/${TEMPORARY_PREFIX}${hashOf('1').slice(0, 16)}`;
    app.write(`${staging}/${TEMPORARY_PREFIX}unjournalled-0/deleted`, '');
    rmSync(join(app.workspace, 's/many/1'), { force: true });
    await app.start();
    await eventually('the end of the undo', async () => (await app.events(run, 'files.restored'))[0]);
    expect([app.read('s/was-file'), app.read('s/was-folder/inner'), app.has('s/many')]).toEqual([
      'file',
      'inner',
      false,
    ]);
  });

  test('what turns out to be in the way half way through leaves every file as it was', async () => {
    app.write('r/gone.md', 'gone');
    const run = await app.run([
      together(write('r/new.md'), callTool('delete_file', { path: 'r/gone.md' })),
      complete(),
    ]);
    app.write('r/gone.md/mine.md', 'mine');
    expect(await refusal(undo(run))).toMatchObject({ status: 409, details: { paths: ['r/gone.md'] } });
    expect([app.has('r/new.md'), app.read('r/gone.md/mine.md')]).toEqual([true, 'mine']);
  });
});

describe('a trajectory', () => {
  let text;

  test('it holds long results, media and sub-agents, and replays with no server', async () => {
    const child = app.model.script([complete('The child is done.')]);
    const run = await app.run([
      together(longResult, read('pixel.png')),
      { ...callTool('delegate', { goal: child.goal }), text: 'Line\u2028two \x1b[2J' },
      complete('All read.'),
    ]);
    text = (await app.http('GET', `/v1/runs/${run.id}/trajectory`)).text;
    const { runs, attachments } = readTrajectory(text);
    expect(runs.map(({ run: { parentId } }) => parentId)).toEqual([null, run.id]);
    expect([...attachments.values()].map(({ encoding }) => encoding).sort()).toEqual(['base64', 'utf8']);

    writeFileSync(join(app.root, 'run.jsonl'), `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`);
    const { stdout } = await app.cli(['replay', 'run.jsonl', '--whole'], { env: {} });
    expect(stdout).toMatch(
      /System prompt[^]*Turn 1 .* tokens in.*20 out[^]*Calls shell[^]*aMIDDLEb[^]*image\/png[^]*All read\.[^]*The child is done/,
    );
    expect(stdout).not.toContain('\x1b');
  });

  test.each([
    ['empty', () => '\n', /is empty/],
    ['something else', () => '{"goal":"x"}\n', /header/],
    ['cut within a line', () => text.slice(0, -30), /cut short/],
    ['cut between lines', () => text.split('\n').slice(0, 5).join('\n'), /cut short/],
    ['missing a line', () => text.split('\n').toSpliced(2, 1).join('\n'), /line 3: event 2 should be here/],
    ['garbled', () => text.split('\n').with(2, '{"seq"').join('\n'), /line 3: it is not JSON/],
    ['wrong within', () => text.replace('"content":[', '"content":[7,'), /line \d+: data\.content\.0/],
    ['newer', () => text.replace('"version":1', '"version":2'), /newer Dogged/],
  ])('a file that is %s is refused with the cause', (_, broken, cause) => {
    expect(() => readTrajectory(broken())).toThrow(cause);
  });
});

describe('logs', () => {
  test("a log tells the run's story, stays out of git, and leaves the project's own logs alone", async () => {
    const root = join(app.workspace, 'scopes/repo');
    app.write('scopes/repo/logs/scribe/server.md', 'theirs');
    const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8' });
    git('init', '-q');
    const run = await app.run([call('search_files'), complete('``` <img src=x>')], { agent: 'scribe', scope: 'repo' });
    const path = `scopes/repo/${logOf(run, 'scribe')}`;
    await eventually('the log', () => app.has(path));
    expect(app.read(path)).toMatch(
      /completed \(achieved\)[^]*Do the task[^]*````text\n``` <img src=x>\n````[^]*Turn 1[^]*search_files/,
    );
    expect(git('status', '--porcelain', '-uall')).toBe('?? logs/scribe/server.md\n');
  });

  test('a log is never written through a link', async () => {
    mkdirSync(join(app.root, 'elsewhere'));
    mkdirSync(join(app.workspace, 'scopes/linked'));
    symlinkSync(join(app.root, 'elsewhere'), join(app.workspace, 'scopes/linked/logs'));
    await app.run([complete()], { scope: 'linked' });
    await eventually('a warning', () => app.output.includes('log could not be written'));
    expect(readdirSync(join(app.root, 'elsewhere'))).toEqual([]);
  });
});

test('deleting a run removes all its data but its spend, and nothing that another run needs', async () => {
  const isKept = (content) =>
    existsSync(join(app.home, 'snapshots', hashOf(content).slice(0, 2), hashOf(content).slice(2)));
  const other = await app.run([write('d/shared.md', 'shared text'), complete()]);
  const child = app.model.script([write('d/own.md', 'private text'), complete()]);
  const run = await app.run(
    [write('d/copy.md', 'shared text'), callTool('delegate', { goal: child.goal }), complete()],
    { files: [{ path: 'cv.txt', content: 'x' }], metadata: { customer: 'acme' } },
  );
  await eventually('the log', () => app.has(logOf(run)));
  const spend = () => app.call('spend.total', { by: 'metadata', key: 'customer' });
  const before = await spend();
  expect([isKept('private text'), before.data.find(({ key }) => key === 'acme').calls]).toEqual([true, 5]);

  const { deleted } = await app.call('runs.delete', { id: run.id });
  expect(deleted).toHaveLength(2);
  for (const id of deleted) expect(await refusal(app.call('runs.events', { id }))).toMatchObject({ status: 404 });
  expect([app.has(logOf(run)), app.has(`uploads/${run.id}`), isKept('private text')]).toEqual([false, false, false]);
  expect([app.read('d/own.md'), await spend()]).toEqual(['private text', before]);
  await undo(other);
  await app.call('runs.redo', { id: other.id });
  expect(app.read('d/shared.md')).toBe('shared text');

  const live = await app.begin([call('ask_user', { question: 'Well?' })]);
  expect(await refusal(app.call('runs.delete', { id: live.id }))).toMatchObject({ status: 409 });
});

test('deleting a run keeps whatever was written or edited beside its uploads', async () => {
  const files = ['kept/edited.md', 'by-hand.md', 'deep/er/untouched.md', 'linked/a.md'].map((path) => ({
    path,
    content: 'x',
  }));
  const { id } = await app.run([complete()], { files });
  const at = (path) => `uploads/${id}/${path}`;
  await app.run([write(at('kept/edited.md'), 'y'), write(at('report.md')), complete()]);
  app.write(at('by-hand.md'), 'z');
  renameSync(join(app.workspace, at('linked')), join(app.workspace, 'moved-out'));
  symlinkSync('../../moved-out', join(app.workspace, at('linked')));

  await app.call('runs.delete', { id });
  expect(readdirSync(join(app.workspace, at(''))).sort()).toEqual(['by-hand.md', 'kept', 'linked', 'report.md']);
  expect([app.read(at('kept/edited.md')), app.read('moved-out/a.md')]).toEqual(['y', 'x']);
});

test('an upload of 0.1.0, which has no hash, is known to be unchanged by its time', async () => {
  const savedAt = new Date(Date.now() - 3_600_000);
  const uploads = ['same', 'edited'].map((name) => ({
    path: `uploads/run_old/${name}`,
    savedAt: savedAt.toISOString(),
  }));
  for (const { path } of uploads) app.write(path, 'x');
  utimesSync(join(app.workspace, uploads[0].path), savedAt, new Date(savedAt - 50));
  const locks = { hold: (_, work) => work() };
  const { shared } = await openWorkspaces({ folder: app.workspace, home: app.home, locks, hooks: createHooks() });
  await removeUploads(shared, 'run_old', uploads);
  expect(readdirSync(join(app.workspace, 'uploads/run_old'))).toEqual(['edited']);
});

test('a run is not deleted while a fork of it may need its uploads', async () => {
  const steps = [({ attempt }) => (attempt === 1 ? complete() : call('ask_user', { question: 'Well?' }))];
  const { id } = await app.run(steps, { files: [{ path: 'cv.txt', content: 'x' }] });
  const forked = await app.call('runs.fork', { id, afterTurn: 0 });
  expect(await refusal(app.call('runs.delete', { id }))).toMatchObject({ code: 'run_needed' });
  await app.until(await app.call('runs.cancel', { id: forked.id }), 'cancelled');
  expect(await app.call('runs.delete', { id })).toEqual({ deleted: [id] });
});

test('runs that failed alike come back with one request, and are cancelled likewise', async () => {
  const metadata = { batch: 'expired' };
  const steps = [
    ({ attempt }) => (attempt === 1 ? apiError(401, 'authentication_error') : call('ask_user', { question: 'Well?' })),
  ];
  const runs = await Promise.all([1, 2, 3].map(() => app.begin(steps, { metadata })));
  const [{ error }] = await Promise.all(runs.map((run) => app.until(run, 'failed')));
  const filter = { errorCode: error.code, metadata: ['batch:expired'] };
  const runIds = runs.map(({ id }) => id).sort();

  expect(await app.call('runs.resumeMany', { ...filter, dryRun: true })).toMatchObject({ matched: 3, runIds });
  expect(await app.call('runs.resumeMany', { ...filter, perSecond: 2 })).toMatchObject({ matched: 3, seconds: 2 });
  await Promise.all(runs.map((run) => app.until(run, 'waiting', { patient: true })));
  expect(runs.map(({ requests }) => requests.length)).toEqual([2, 2, 2]);
  expect(await refusal(app.call('runs.cancelMany', {}))).toMatchObject({ status: 400 });
  await app.call('runs.cancelMany', { metadata: filter.metadata });
  await Promise.all(runs.map((run) => app.until(run, 'cancelled')));
});

test('spend adds up the same by every grouping, and a scope sees only its own', async () => {
  const { final } = await app.run([read(), complete()], { scope: 'acme' });
  const totals = await Promise.all(
    ['day', 'run', 'agent', 'model', 'user', 'scope'].map((by) => app.call('spend.total', { by })),
  );
  for (const { usd } of totals) expect(usd).toBeCloseTo(totals[0].usd, 9);
  expect((await app.call('spend.total', { until: '2020-01-01' })).data).toEqual([]);

  await app.call('users.create', { name: 'acme-staff', role: 'member', scopes: ['acme'] });
  const { token } = await app.call('tokens.create', { user: 'acme-staff' });
  const staff = createClient({ url: app.url, token });
  expect((await staff.call('spend.total', {})).usd).toBeCloseTo(final.usage.usd, 9);
  const { id } = await app.run([complete()]);
  for (const [name, more] of Object.entries({
    fork: { afterTurn: 0 },
    changes: {},
    undo: {},
    trajectory: {},
    delete: {},
  })) {
    expect(await refusal(staff.call(`runs.${name}`, { id, ...more }))).toMatchObject({ status: 404 });
  }
  await app.begin([call('ask_user', { question: 'Well?' })], { scope: 'acme' });
  expect((await staff.call('runs.cancelMany', { dryRun: true, user: 'owner' })).matched).toBe(0);
});
