import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, jest, test } from '@jest/globals';
import { Command } from 'commander';
import { kebab } from '../../src/cli/fields.ts';
import { addOperationCommands } from '../../src/cli/operations.ts';
import { createPrinter } from '../../src/cli/watch.ts';
import { operations } from '../../src/features/index.ts';
import { useApp } from '../support/app.ts';
import { eventually, freePort } from '../support/helpers.ts';
import { call, callTool, complete, together } from '../support/model.ts';

const app = useApp({ files: { 'many/a': '', 'many/b': '', 'many/c': '' } });
const json = async (...args) => JSON.parse((await app.cli([...args, '--json'])).stdout);
const HOSTILE = 'a\u001b]0;title\u0007b\u009b2Jc\u202ed';
const ACTED_ON = /[^\P{Cc}\n]|\u202e/u;

test('every operation is a command, and every field of it is an argument or an option', () => {
  const program = new Command();
  addOperationCommands(program);
  const child = (parent, name) => parent.commands.find((command) => command.name() === kebab(name));
  for (const { name, input } of operations) {
    const help = name.split('.').reduce(child, program).helpInformation();
    const reachable = (field) => [`--${kebab(field)}`, `<${field}>`, `${field}.`].some((form) => help.includes(form));
    expect([name, Object.keys(input.shape).filter((field) => !reachable(field))]).toEqual([name, []]);
  }
});

test('help needs no server, and a missing server or a mistake is an exit code and one line', async () => {
  const env = { ...app.env, DOGGED_URL: `http://127.0.0.1:${await freePort()}` };
  const [overview, help, ...faults] = await Promise.all([
    app.cli(['help'], { env }),
    app.cli(['runs', 'list', '--help'], { env }),
    app.cli(['watch', 'run_1'], { env }),
    app.cli(['runs', 'stream', 'run_1'], { env }),
    app.cli(['ls', '--status', 'lost']),
    app.cli(['show', 'run_none', '--json']),
    app.cli(['approvals', 'decide', 'some-id']),
    app.cli(['cancel', '.']),
  ]);
  expect([overview.exitCode, overview.stdout]).toEqual([0, expect.stringContaining('Everyday commands')]);
  expect([help.exitCode, help.stdout]).toEqual([0, expect.stringContaining('--error-code')]);
  const causes = [
    /No Dogged server answers/,
    /No Dogged server answers/,
    /one of: queued/,
    /no run "run_none"/,
    /--decision is required/,
    /id: it must not/,
  ];
  expect(faults.map(({ exitCode, stdout, stderr }) => [exitCode, stdout, stderr])).toEqual(
    causes.map((cause) => [1, '', expect.stringMatching(cause)]),
  );
});

test('a list is a table, a page at a time or all of it', async () => {
  const [first, all] = await Promise.all([
    app.cli(['files', 'list', '--path', 'many', '--limit', '2']),
    json('files', 'list', '--path', 'many', '--limit', '2', '--all'),
  ]);
  expect(first.stdout).toMatch(/^PATH +KIND +SIZE +MODIFIED AT\nmany\/a +file +0 .*\nmany\/b .*$/);
  expect(first.stderr).toBe('More: --cursor b, or --all.');
  expect([all.data.map(({ path }) => path), all.next]).toEqual([['many/a', 'many/b', 'many/c'], null]);
});

test('bytes go up from a file and come down, to a file or to standard output, unchanged', async () => {
  const bytes = Buffer.from([0, 27, 255, 13, 10]);
  writeFileSync(join(app.root, 'up.bin'), bytes);
  await app.cli(['files', 'write', 'data.bin', '--content-file', 'up.bin', '--no-version']);
  symlinkSync('linked.bin', join(app.root, 'link'));
  const [piped, again] = await Promise.all([
    app.cli(['files', 'download', 'data.bin'], { encoding: 'buffer', stripFinalNewline: false }),
    app.cli(['files', 'write', 'data.bin', 'other', '--no-version']),
    app.cli(['files', 'download', 'data.bin', '-o', 'down.bin']),
    app.cli(['files', 'download', 'data.bin', '-o', 'link']),
  ]);
  const saved = ['down.bin', 'linked.bin'].map((name) => readFileSync(join(app.root, name)));
  expect([Buffer.from(piped.stdout), ...saved]).toEqual([bytes, bytes, bytes]);
  expect([again.exitCode, again.stderr]).toEqual([1, expect.stringContaining('has changed')]);
});

describe('dogged run', () => {
  test('it takes a goal from standard input, with files, metadata, a scope and a key', async () => {
    writeFileSync(join(app.root, 'cv.txt'), 'Ten years.');
    const { goal } = app.model.script([complete()]);
    const options = '--file cv.txt --metadata ticket=007 --scope north --key k --unattended --json'.split(' ');
    const { stdout, exitCode } = await app.cli(['run', ...options], { input: `\ufeff${goal}\r\n` });
    const run = JSON.parse(stdout);
    expect(run).toMatchObject({ goal, metadata: { ticket: '007' }, scope: 'north', key: 'k', unattended: true });
    expect([exitCode, app.read(`scopes/north/${run.files[0]}`)]).toEqual([0, 'Ten years.']);
  });

  test("with no terminal it says how to settle a sub-agent's approval and question, and those commands do", async () => {
    const child = app.model.script([
      call('write_file', { path: 'context.md', content: 'New.' }),
      call('ask_user', { question: 'Which one?' }),
      complete(),
    ]);
    const { goal } = app.model.script([callTool('delegate', { goal: child.goal }), complete('Half.', 'partial')]);
    const running = app.cli(['run', goal]);
    let advice = '';
    running.stderr.on('data', (chunk) => (advice += chunk));
    const [, approval] = await eventually('advice', () => /\+New\.[^]*dogged deny (\S+)/.exec(advice));
    await app.cli(['deny', approval, '--reason', 'Not now.']);
    const saying = /Which one\?[^]*dogged say (\S+) "TEXT" (--question-id) (\S+)\n/;
    const [, asker, ...naming] = await eventually('advice', () => saying.exec(advice));
    const say = () => app.cli(['say', asker, 'The second.', ...naming, '--idempotency-key', 'second']);
    expect([(await say()).exitCode, (await say()).exitCode]).toEqual([0, 0]);
    expect((await running).exitCode).toBe(1);
    expect(child.requests.map(({ heard }) => heard).join()).toMatch(/Not now\.[^]*The second\./);
  });

  test('of several open approvals, each is shown right before what settles it', async () => {
    const writes = ['First', 'Second'].map((content) => call('write_file', { path: 'AGENTS.md', content }));
    const { goal } = app.model.script([together(...writes), complete()]);
    const running = app.cli(['run', goal]);
    let advice = '';
    running.stderr.on('data', (chunk) => (advice += chunk));
    const shown = /\+First[^]*dogged deny (\S+)[^]*\+Second[^]*dogged deny (\S+)\n/;
    const [, ...ids] = await eventually('advice', () => shown.exec(advice));
    const denied = await Promise.all(ids.map((id) => app.call('approvals.decide', { id, decision: 'deny' })));
    expect(denied.map(({ input }) => input.content)).toEqual(['First', 'Second']);
    await running;
  });

  test('it leaves at a limit, and resume and watch see the run through', async () => {
    const { goal } = app.model.script([call('search_files'), complete()]);
    const { id, status } = await json('run', goal, '--turns', '1');
    expect([status, (await json('resume', id, '--turns', '5')).limits.turns]).toEqual(['paused', 5]);
    expect(await app.cli(['watch', id])).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('achieved') });
  });
});

test('a reply that was streamed whole is printed once, and one that was joined half way is printed in full', () => {
  const lines = jest.spyOn(console, 'log').mockImplementation(() => {});
  jest.spyOn(process.stdout, 'write').mockReturnValue(true);
  const print = createPrinter();
  for (const [streamed, text] of Object.entries({ 'Seen whole.': 'Seen whole.', 'late.': 'Joined late.' })) {
    print({ type: 'model.delta', data: { kind: 'text', attempt: 1, text: streamed } });
    print({ type: 'model.replied', data: { content: [{ type: 'text', text }] } });
  }
  const printed = lines.mock.calls.flat();
  jest.restoreAllMocks();
  expect(printed).toEqual(['Joined late.']);
});

test('control characters are made visible everywhere, and JSON still holds them', async () => {
  const { id } = await app.run([{ ...complete(HOSTILE), text: HOSTILE }], { goal: HOSTILE });
  const commands = [['ls'], ['show', id], ['watch', id], ['runs', 'events', id], ['runs', 'stream', id]];
  const outputs = await Promise.all(commands.flatMap((args) => [app.cli(args), app.cli([...args, '--json'])]));
  for (const { stdout } of outputs) expect([stdout.includes('title'), ACTED_ON.test(stdout)]).toEqual([true, false]);
  expect(JSON.parse(outputs[3].stdout).result.summary).toBe(HOSTILE);
});
