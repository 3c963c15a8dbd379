import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { z } from 'zod';
import { parseFrontMatter, parseYaml } from '../../src/core/workspace/documents.ts';
import { hashOf, versionOf } from '../../src/core/workspace/hashes.ts';
import { readLines } from '../../src/core/workspace/lines.ts';
import { createSnapshots } from '../../src/core/workspace/snapshots.ts';
import { survey } from '../../src/features/shell/survey.ts';
import { changesBetween, keepTree } from '../../src/features/shell/tree.ts';
import { scratchFolder, writeFiles } from '../support/helpers.ts';

const folder = scratchFolder();
const snapshots = createSnapshots(join(folder, 'snapshots'));
afterAll(() => rmSync(folder, { recursive: true }));

test('settings that were pasted with their code fence are refused for that, and a fence within a value is not', () => {
  const Settings = z.object({ model: z.string().optional() });
  expect(() => parseYaml(Settings, '```yaml\nmodel: fast\n```\n', 'a.yaml')).toThrow(/line 1 .*code fence/);
  expect(() => parseYaml(Settings, '# Mine\n~~~\nmodel: fast\n~~~', 'a.yaml')).toThrow(/line 2 .*code fence/);
  expect(() => parseFrontMatter(Settings, '---\n```\nmodel: fast\n```\n---', 'a.md')).toThrow(/line 2 .*code fence/);
  expect(() => parseFrontMatter(Settings, '```md\n---\nmodel: fast\n---\n```', 'a.md')).toThrow(/line 1 .*code fence/);
  expect(() => parseYaml(Settings, 'model: |\n  ```\nmodel: fast', 'a.yaml')).toThrow('must be unique');
});

test('a link whose target is not UTF-8 is still the version that was kept', async () => {
  const link = join(folder, 'link');
  symlinkSync(Buffer.from('caf\xe9', 'latin1'), link);
  expect(await versionOf(link)).toEqual(await snapshots.keepFile(link));
});

test('a pipe that has taken the place of a file is not waited for', async () => {
  const pipe = join(folder, 'pipe');
  execFileSync('mkfifo', [pipe]);
  expect(await readLines(pipe, { first: 1, limit: 1, budget: 1 })).toMatchObject({ totalLines: 0 });
});

test.each([3, 100])('%i small files are kept at once, and one that has gone is passed over', async (amount) => {
  const texts = Array.from({ length: amount }, (_, index) => `${index} of ${amount}`);
  writeFiles(join(folder, 'many'), { ...Object.fromEntries(texts.map((text) => [text, text])), twin: texts[0] });
  const listed = [...texts, 'twin', 'gone'].map((name) => ({ absolute: join(folder, 'many', name), size: 9, mode: 0 }));
  const hashes = await snapshots.keepMany(listed);
  expect(hashes).toEqual([...texts.map(hashOf), hashOf(texts[0]), undefined]);
  expect((await Promise.all(hashes.slice(0, amount).map(snapshots.read))).map(String)).toEqual(texts);
});

test('a stored tree vouches for unchanged files, and one with stamps as text for none', async () => {
  const root = join(folder, 'root');
  writeFiles(root, { same: 'same', edited: 'old' });
  const ground = { root, protections: { steering: [], reserved: [], executed: [] }, hidden: [] };
  // Only a file that has been left alone for a while gets a stamp.
  const keep = async (known) => keepTree(snapshots, root, { ...(await survey(ground)), at: Infinity }, known);
  const stored = JSON.parse(JSON.stringify([...(await keep(new Map()))]));
  const storedWith = (change) => new Map(stored.map(([path, entry]) => [path, { ...entry, ...change(entry) }]));
  writeFiles(root, { edited: 'newer' });

  const vouched = await keep(storedWith(() => ({ hash: 'not read' })));
  expect([vouched.get('same').hash, vouched.get('edited').hash]).toEqual(['not read', hashOf('newer')]);
  const older = storedWith(({ stamp }) => ({ stamp: stamp.join(' ') }));
  expect(changesBetween(older, await keep(older))).toMatchObject([{ path: 'edited', before: { hash: hashOf('old') } }]);
});
