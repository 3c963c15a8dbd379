import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { apparmorMend } from '../../src/features/shell/bubblewrap/apparmor.ts';
import { scratchFolder, writeFiles } from '../support/helpers.ts';

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

test("a worker takes only a bundle of its own version, so Temporal's packages are pinned to the one that built it", () => {
  const worker = manifestOf('node_modules/@temporalio/worker');
  const built = { ...worker.dependencies, [worker.name]: worker.version };
  const asked = Object.entries(manifestOf('.').dependencies).filter(([name]) => name.startsWith('@temporalio/'));
  expect(asked).toContainEqual([worker.name, worker.version]);
  for (const [name, version] of asked)
    expect([name, version]).toEqual([name, built[name] ?? manifestOf(`node_modules/${name}`).version]);
});

test('where AppArmor restricts user namespaces, the mend is a profile for the bubblewrap in use', async () => {
  const folder = scratchFolder();
  writeFiles(folder, { on: '1\n', off: '0\n' });
  symlinkSync(process.execPath, join(folder, 'bwrap'));
  const mend = (setting) => apparmorMend({ PATH: folder }, join(folder, setting));
  expect(await mend('on')).toContain(`"${process.execPath}" flags=(unconfined) {\n  userns,\n}`);
  expect([await mend('off'), await mend('absent')]).toEqual([undefined, undefined]);
});
