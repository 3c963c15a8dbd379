import { readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { pinned, pinnedName } from '../../src/core/workspace/pinned.ts';
import { backUp } from '../../src/server/backup/backup.ts';
import { useApp } from '../support/app.ts';
import { eventually, scratchFolder, writeFiles } from '../support/helpers.ts';
import { call, complete, together } from '../support/model.ts';
import { hasSandbox } from '../support/sandbox.ts';

const finish = complete('Tried.', 'partial');

(hasSandbox ? describe : describe.skip)('a folder that turns into a link', () => {
  const outside = scratchFolder();
  const SECRETS = { 'note.txt': 'PRIVATE', 'PRIVATE/.envrc': '', 'inner/note.txt': 'PRIVATE' };
  writeFiles(outside, SECRETS);
  const app = useApp({ files: { 'real/note.txt': 'Ordinary.', 'real/inner/note.txt': 'Ordinary.' } });

  test('is missing to whoever comes later, and stays the same for whoever has pinned it', async () => {
    const root = scratchFolder();
    writeFiles(root, { 'folder/note.txt': 'Ordinary.' });
    const note = join(root, 'folder/note.txt');
    const text = await pinnedName(note, (path) => {
      renameSync(join(root, 'folder'), join(root, 'moved'));
      symlinkSync(outside, join(root, 'folder'));
      return readFileSync(path, 'utf8');
    });
    expect(text).toBe('Ordinary.');
    const missing = { code: 'ENOTDIR', message: expect.stringContaining(join(root, 'folder')) };
    await expect(pinned(note, readFileSync)).rejects.toMatchObject(missing);
    await expect(pinned(join(root, 'folder'), readdirSync)).rejects.toMatchObject(missing);
    const write = (path) => writeFileSync(path, '');
    await expect(pinnedName(join(root, 'folder/new/a'), write, { make: true })).rejects.toMatchObject(missing);
  });

  test('finds nothing pinned left open in the sandbox, where that would be a way around the mounts', async () => {
    app.write('agents/helper.md', 'Help.');
    const run = await app.run([call('shell', { command: 'ls -l /proc/[0-9]*/fd/' }), finish]);
    expect(run.requests[1].heard).toContain('/dev/null');
    expect(run.requests[1].heard).not.toContain(app.workspace);
  });

  test('leads no tool, request, snapshot or backup out of the workspace, however often a command swaps it', async () => {
    // A write that finds no folder makes one, which is then in the way.
    const swap = `
      while (!fs.existsSync('stop')) for (const name of ['real', 'link']) {
        try { fs.renameSync(name, 'd') } catch { try { fs.rmSync('d', { recursive: true }) } catch {} continue }
        for (let wait = Math.random() * 10; wait > 0; wait -= 1) fs.existsSync('d');
        fs.renameSync('d', name);
      }`;
    const swapper = await app.begin([
      call('shell', { command: `ln -s ${outside} link; touch started; node -e "${swap}"` }),
      finish,
    ]);
    await eventually('the command', () => app.has('started'));

    const answers = [];
    const ask = (...request) => app.http(...request).then((answer) => answers.push(JSON.stringify(answer)));
    for (let round = 0; round < 100; round += 1) {
      await Promise.all([
        ask('GET', '/v1/files/content?path=d/note.txt'),
        ask('GET', '/v1/files/download?path=d/inner/note.txt'),
        ask('GET', '/v1/files?path=d'),
        ask('PUT', '/v1/files/content', { path: `d/new-${round}.txt`, content: 'Written.' }),
      ]);
    }
    const attempts = together(
      call('read_file', { path: 'd/note.txt' }),
      call('search_files', { pattern: 'PRIV.TE' }),
      call('shell', { command: 'cat d/note.txt real/note.txt' }),
    );
    // A run that is refused too often has to ask, so each round has its own.
    for (let round = 0; round < 10; round += 1) answers.push((await app.run([attempts, finish])).requests[1].heard);
    const backups = scratchFolder();
    for (let round = 0; round < 3; round += 1)
      await backUp({ home: app.home, workspace: app.workspace, env: app.env }, join(backups, String(round)));
    app.write('stop', '');
    await app.until(swapper, 'completed');

    expect(answers.join()).toContain('Ordinary.');
    expect(answers.join()).not.toContain('"status":500');
    expect(answers.join()).not.toContain('PRIVATE');
    expect(new Set(readdirSync(outside, { recursive: true }))).toEqual(
      new Set([...Object.keys(SECRETS), 'inner', 'PRIVATE']),
    );
    const kept = [
      join(app.home, 'snapshots'),
      ...readdirSync(backups).map((name) => join(backups, name, 'workspace')),
    ].flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }));
    const contents = kept
      .filter((entry) => entry.isFile())
      .map((file) => readFileSync(join(file.parentPath, file.name)));
    expect(contents.join()).not.toContain('PRIVATE');
  });
});
