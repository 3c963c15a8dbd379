import {
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { API_KEY, TOKEN, useApp } from '../../support/app.ts';
import { eventually, scratchFolder, writeFiles } from '../../support/helpers.ts';
import { call, complete } from '../../support/model.ts';
import { hasSandbox, isRunning, uniqueSleep } from '../../support/sandbox.ts';

const sh = (command, more) => call('shell', { command, ...more });
const finish = complete('Tried.', 'partial');

(hasSandbox ? describe : describe.skip)('the shell', () => {
  const outside = scratchFolder();
  writeFiles(outside, { 'listed/a.txt': 'LISTED', 'private.txt': 'PRIVATE' });
  const app = useApp({
    settings: {
      shell: { read: [join(outside, 'listed')], env: ['REGION', 'ANTHROPIC_API_KEY'], snapshot: { megabytes: 5 } },
    },
    env: { REGION: 'north', CLOUD_KEY: 'cloud-secret' },
    files: {
      'context.md': 'Be brief.',
      'apps/site/.git/config': '[core]',
      'apps/site/index.html': 'Hello',
      'skills/greet/run.sh': 'echo GREETINGS',
      'config/env': 'export A=1',
      'scopes/acme/a.txt': 'ACME',
      'scopes/globex/g.txt': 'GLOBEX',
    },
  });
  const resultOf = async (run, index = 0) => (await app.events(run, 'tool.finished'))[index].data;
  const pathsOf = ({ changes = [] }) => changes.map(({ path }) => path);
  const exec = async (command, more, request) => resultOf(await app.run([sh(command, more), finish], request));
  const started = (path) => eventually(path, () => app.has(path));
  const waitFor = (path) => `until [ -e ${path} ]; do sleep 0.05; done`;

  test('it sees the workspace and what is listed, and no other file, key or port', async () => {
    const { text } = await exec(
      `cat ${outside}/listed/a.txt ${outside}/private.txt ${app.home}/dogged.yaml scopes/*/*; env; cat /proc/[0-9]*/environ
       (echo > /dev/tcp/127.0.0.1/${app.temporalPort}) && echo REACHED; node -p process.execPath; touch ${outside}/listed/b`,
    );
    for (const part of ['LISTED', 'REGION=north', process.execPath]) expect(text).toContain(part);
    expect(text).not.toMatch(/PRIVATE|megabytes|ACME|cloud-secret|REACHED|ANTHROPIC|DOGGED_|redacted/);
    expect(readdirSync(join(outside, 'listed'))).toEqual(['a.txt']);

    const scoped = await exec(
      'sh skills/greet/run.sh; cat a.txt ../globex/g.txt ../../context.md',
      {},
      { scope: 'acme' },
    );
    expect(scoped.text).toMatch(/GREETINGS\nACME/);
    expect(scoped.text).not.toMatch(/GLOBEX|Be brief/);
  });

  test('contents, modes, links and odd names are recorded, also when it fails, and can be undone', async () => {
    const files = {
      'w/edit': 'old',
      'w/gone/deep': 'precious',
      'w/mode': '',
      'w/.gitignore': '*',
      'w/node_modules/x': '',
    };
    writeFiles(app.workspace, files);
    symlinkSync('edit', join(app.workspace, 'w/link'));
    const run = await app.run([
      sh(
        `cd w; printf new > edit; rm -r gone node_modules; chmod +x mode; ln -sfn mode link; touch -- $'a\\nb' '-é *' $'\\xff'; exit 3`,
      ),
      finish,
    ]);
    const result = await resultOf(run);
    expect(result).toMatchObject({ status: 'error', summary: 'Exit code 3, with no output.' });
    expect(pathsOf(result)).toEqual(
      ['gone/deep', '%ff', '-é *', 'a\nb', 'edit', 'link', 'mode'].map((name) => `w/${name}`),
    );

    await app.call('runs.undo', { id: run.id });
    expect(readdirSync(join(app.workspace, 'w')).sort()).toEqual(['.gitignore', 'edit', 'gone', 'link', 'mode']);
    expect([app.read('w/edit'), app.read('w/gone/deep')]).toEqual(['old', 'precious']);
    expect(readlinkSync(join(app.workspace, 'w/link'))).toBe('edit');
    expect(statSync(join(app.workspace, 'w/mode')).mode & 0o111).toBe(0);
  });

  test('protected paths hold, whether they exist or not, and nothing is left in their place', async () => {
    symlinkSync('../config/env', join(app.workspace, 'apps/.envrc'));
    const before = readdirSync(app.workspace).filter((name) => name !== 'logs');
    const result = await exec(`
      echo x > context.md; rm context.md; echo x > apps/site/.git/config; mv apps/site apps/moved; mv apps elsewhere
      echo x > config/env; ln -sfn /tmp/x apps/.envrc; ln context.md hard
      mkdir -p agents memory Skills w/.VSCode; echo x | tee agents/a.md memory/a.md Skills/a AGENTS.md .envrc w/.VSCode/tasks.json
      git init -q w/repo; ln -s w .husky; mkdir -p w/shut/.git; chmod 0 w/shut; chmod 700 w/shut
      node -e "fs.renameSync('apps/site/index.html', 'w/index.html')"`);
    expect(result).toMatchObject({ status: 'error', code: 'protected_path' });
    expect(result.text).toMatch(/read-only[^]*Taken back.*\.envrc/);
    expect(pathsOf(result)).toEqual(['apps/site/index.html', 'w/index.html']);
    expect(readdirSync(app.workspace).filter((name) => name !== 'logs')).toEqual(before);
    expect(['context.md', 'apps/site/.git/config', 'apps/.envrc'].map((path) => app.read(path))).toEqual([
      'Be brief.',
      '[core]',
      'export A=1',
    ]);
    expect(['w/.VSCode', 'w/repo/.git', 'w/shut/.git'].filter(app.has)).toEqual([]);
  });

  test('what other runs and people write through Dogged meanwhile is not taken for its work', async () => {
    const slow = await app.begin([sh(`touch slow.txt; ${waitFor('node_modules')}`), finish]);
    await started('slow.txt');
    const other = await app.run([
      call('write_file', { path: 'tool.txt', content: 'x' }),
      sh('touch quick.txt'),
      finish,
    ]);
    await app.call('files.write', { path: 'sub/.vscode/settings.json', content: '{}' });
    app.write('agents/mine.md', 'Written by hand.');
    mkdirSync(join(app.workspace, 'node_modules'));
    await app.until(slow, 'completed');
    expect([pathsOf(await resultOf(slow)), pathsOf(await resultOf(other, 1))]).toEqual([['slow.txt'], ['quick.txt']]);
    expect(['sub/.vscode/settings.json', 'agents/mine.md'].every(app.has)).toBe(true);
  });

  test('a command that goes on after making a protected path is stopped', async () => {
    const result = await exec(`mkdir -p w/deep/.git; ${uniqueSleep()}`);
    expect(result).toMatchObject({ code: 'protected_path', summary: expect.stringMatching(/^Stopped/) });
    expect(app.has('w/deep/.git')).toBe(false);
  });

  test('a flood of output keeps its start and its end', async () => {
    const { text, whole } = await exec('echo FIRST; yes | head -c 50000000; echo LAST >&2');
    expect(text).toMatch(/^FIRST[^]*LAST$/);
    expect(whole).toBeDefined();
  });

  test('a search that finds nothing does not hold up success, and a failed build does', async () => {
    expect((await app.run([sh('grep absent context.md'), complete()])).final.turns).toBe(2);
    expect((await app.run([sh('echo broken; exit 1'), complete(), finish])).final.turns).toBe(3);
  });

  test.each([false, true])('timeout and cancel end every process (unsandboxed: %s)', async (unsandboxed) => {
    const sleep = uniqueSleep();
    const stubborn = (mark) => `trap '' TERM; setsid ${sleep} & (${sleep} &); touch ${mark}-${unsandboxed}; ${sleep}`;
    const run = await app.begin([
      sh(stubborn('first'), { unsandboxed, timeoutSeconds: 0.5 }),
      sh(stubborn('second'), { unsandboxed }),
    ]);
    for (const mark of ['first', 'second']) {
      if (unsandboxed) await app.approve((await app.approvals(run))[0]);
      await started(`${mark}-${unsandboxed}`);
    }
    expect(isRunning(sleep)).toBe(true);
    await app.call('runs.cancel', { id: run.id });
    await app.until(run, 'cancelled');
    expect(isRunning(sleep)).toBe(false);
    const [late, stopped] = unsandboxed ? ['outcome_unknown', 'outcome_unknown'] : ['timeout', 'interrupted'];
    expect(await resultOf(run)).toMatchObject({ code: late, changes: [{ path: `first-${unsandboxed}` }] });
    expect(await resultOf(run, 1)).toMatchObject({ code: stopped, changes: [{ path: `second-${unsandboxed}` }] });
  });

  test("an unsandboxed command asks, and gets the server's environment without Dogged's keys", async () => {
    const run = await app.begin([
      sh(`env; cat ${outside}/private.txt`, { unsandboxed: true }),
      sh('true', { unsandboxed: true }),
      finish,
    ]);
    const [approval] = await app.approvals(run);
    expect(approval.preview).toMatch(/^\$ env; cat[^]*outside the sandbox/);
    await app.approve(approval, { remember: 'run' });
    await app.deny((await app.approvals(run))[0]);
    await app.until(run, 'completed');
    expect(run.requests[1].heard).toMatch(/cloud-secret[^]*PRIVATE/);
    expect(run.requests[1].heard).not.toMatch(new RegExp(`${API_KEY}|${TOKEN}|redacted|DOGGED_TOKEN`));
  });

  test('a workspace that outgrows a snapshot just after a command gets no command unasked', async () => {
    const afterGrowth = () => {
      app.write('grown.bin', Buffer.alloc(6e6));
      return sh('touch unkept.txt');
    };
    const run = await app.begin([sh('true'), afterGrowth, sh('touch unkept.txt'), finish]);
    const [approval] = await app.approvals(run);
    expect(await resultOf(run, 1)).toMatchObject({ code: 'too_large' });
    expect([approval.preview, app.has('unkept.txt')]).toEqual([expect.stringContaining('cannot be undone'), false]);
    await app.deny(approval);
    await app.until(run, 'completed');
    rmSync(join(app.workspace, 'grown.bin'));
  });

  test('a crash ends a command, which is reported with its changes and never run again', async () => {
    const sleep = uniqueSleep();
    const loose = await app.begin([sh(`touch loose.txt; ${sleep}`, { unsandboxed: true }), finish]);
    await app.approve((await app.approvals(loose))[0]);
    await started('loose.txt');
    const run = await app.begin([sh(`echo once >> count.txt; touch .bashrc; ${sleep}`), finish]);
    app.write('w/edit', 'old');
    const given = await app.begin([sh(`rm w/edit; ${sleep}`)]);
    await eventually('the commands', () => app.has('.bashrc') && !app.has('w/edit'));
    await app.crash();
    await eventually('the commands to die', () => !isRunning(sleep));
    writeFileSync(join(app.workspace, 'large.bin'), Buffer.alloc(6e6));
    await app.start();
    await app.call('runs.cancel', { id: given.id });
    await Promise.all([
      app.until(run, 'completed'),
      app.until(loose, 'completed'),
      app.until(given, 'cancelled', { patient: true }),
    ]);
    expect(pathsOf(await resultOf(given))).toContain('w/edit');
    expect(await resultOf(run)).toMatchObject({ status: 'error', code: 'interrupted' });
    expect(pathsOf(await resultOf(run))).toContain('count.txt');
    expect(await resultOf(loose)).toMatchObject({ status: 'unknown' });
    expect(app.read('count.txt')).toBe('once\n');
    expect(['.bashrc', 'evals', 'AGENTS.md'].filter((name) => existsSync(join(app.workspace, name)))).toEqual([]);
  });

  test('past the size of a snapshot each command asks, and start-up says why', async () => {
    await eventually('the explanation', () => /will ask first.*more than 5 MB/.test(app.output));
    const run = await app.begin([sh(`cat ${outside}/private.txt`), finish]);
    const [approval] = await app.approvals(run);
    expect(approval.preview).toContain('cannot be undone');
    await app.approve(approval);
    await app.until(run, 'completed');
    expect(run.requests[1].heard).toContain('No such file');
  });

  test('where the sandbox does not work each command asks, and start-up says why', async () => {
    writeFileSync(join(outside, 'bwrap'), '#!/bin/sh\necho No permissions to create a namespace >&2; exit 1', {
      mode: 0o755,
    });
    app.env.PATH = `${outside}:${app.env.PATH}`;
    await app.crash();
    await app.start();
    expect(app.output).toMatch(/will ask first.*No permissions to create a namespace/);
    const run = await app.begin([sh('touch unasked.txt'), finish]);
    expect((await app.approvals(run))[0].preview).toContain('outside the sandbox, because');
    expect(app.has('unasked.txt')).toBe(false);
  });
});
