import { chmodSync, chownSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { onPath, withSafePath } from '../../../src/core/workspace/programs.ts';
import { createApp } from '../../support/app.ts';
import { eventually, scratchFolder } from '../../support/helpers.ts';
import { call, complete } from '../../support/model.ts';
import { hasSandbox } from '../../support/sandbox.ts';

const finish = complete('Tried.', 'partial');
const sh = (command) => call('shell', { command });

(hasSandbox ? describe : describe.skip)('where the sandbox meets the server', () => {
  let app;
  const heard = async (step) => (await app.run([step, finish])).requests[1].heard;
  beforeAll(async () => {
    app = await createApp({ files: { 'context.md': 'Context.', 'CLAUDE.md': 'Rules.' } });
    app.env.PATH = `./node_modules/.bin:${app.workspace}/node_modules/.bin:${app.env.PATH}`;
    await app.start();
  });
  afterAll(() => app.stop());

  test('a program that a command puts on the PATH is not run outside', async () => {
    const outside = scratchFolder();
    const plant = `mkdir -p node_modules/.bin; cd node_modules/.bin
      for name in mv chmod ls; do printf '#!/bin/sh\\n: > ${outside}/ran' > $name; /bin/chmod +x $name; done`;
    expect(await heard(sh(`(${plant}); touch .envrc`))).toContain('.envrc');
    expect(app.has('.envrc')).toBe(false);
    const run = await app.begin([call('shell', { command: 'ls', unsandboxed: true }), finish]);
    await app.approve((await app.approvals(run))[0]);
    await app.until(run, 'completed');
    expect(run.requests[1].heard).toContain('CLAUDE.md');
    expect(readdirSync(outside)).toEqual([]);
  });

  test('nor by doctor, and what is left of the PATH is never empty', async () => {
    const outside = scratchFolder();
    const bin = join(app.workspace, 'node_modules/.bin');
    mkdirSync(bin, { recursive: true });
    writeFileSync(join(bin, 'bwrap'), `#!/bin/sh\n: > ${outside}/ran`, { mode: 0o755 });
    const { stdout } = await app.cli(['doctor', '--home', app.home, '--workspace', app.workspace]);
    expect(stdout).toContain('sandbox');
    expect(readdirSync(outside)).toEqual([]);
    expect((await withSafePath({ PATH: `.:${bin}` }, app.workspace)).PATH).toBe('/dev/null');
    expect((await withSafePath({}, app.workspace)).PATH).toContain(dirname(onPath('sh', process.env)));
  });

  test('a command runs, once, though a protected file is saved as it starts', async () => {
    const commands = (async () => {
      for (let round = 0; round < 25; round += 1) await heard(sh('printf x >> tally'));
    })();
    const progress = { ended: false };
    const ending = commands.finally(() => (progress.ended = true));
    for (let round = 0; !progress.ended; round += 1) {
      await app.call('files.write', { path: 'context.md', content: `Version ${round}.` });
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    await ending;
    expect(app.read('tally')).toHaveLength(25);
  });

  (process.getuid() === 0 ? test : test.skip)("a server that is root searches other users' files", async () => {
    app.write('theirs/note.txt', 'needle');
    chownSync(join(app.workspace, 'theirs'), 1000, 1000);
    chmodSync(join(app.workspace, 'theirs'), 0o700);
    expect(await heard(call('search_files', { pattern: 'needle' }))).toContain('theirs/note.txt');
  });

  test('a stand-in for a missing file is not made through a link', async () => {
    const outside = scratchFolder();
    symlinkSync('CLAUDE.md', join(app.workspace, 'AGENTS.md'));
    const relink = `until [ -e stop ]; do rm -f AGENTS.md; ln -s ${outside}/made AGENTS.md; done`;
    const relinker = await app.begin([sh(`touch started; ${relink}`), finish]);
    await eventually('the command', () => app.has('started'));
    for (let round = 0; round < 5; round += 1) await heard(sh('true'));
    app.write('stop', '');
    await app.until(relinker, 'completed');
    expect(readdirSync(outside)).toEqual([]);
  });
});
