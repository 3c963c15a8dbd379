import { hash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  fstatSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import sharp from 'sharp';
import { backUp } from '../../src/server/backup/backup.ts';
import { createApp } from '../support/app.ts';
import { eventually, needs } from '../support/helpers.ts';
import { call, complete, gate } from '../support/model.ts';
import { createDatabase, hasPostgres, startPostgres } from '../support/postgres.js';

const withPostgres = needs('PostgreSQL', hasPostgres);
const apps = [];
let postgres, first, parked, busy, done;

/** Every installation asks the first one's model, which knows the scripts. */
async function install(env, more) {
  const model = first && { ANTHROPIC_BASE_URL: first.model.url };
  const app = await createApp({ env: { DATABASE_URL: undefined, ...model, ...env }, ...more });
  apps.push(app);
  return app;
}
const dogged = (app, command, folder) => app.cli([command, folder, '--home', app.home, '--workspace', app.workspace]);

/** macOS allows no such name. */
const latin1 = ({ workspace }) =>
  Buffer.from(join(workspace, process.platform === 'linux' ? 'café' : 'cafe'), 'latin1');

/** Backs `from` up while it serves, restores that as a new installation, and compares the two. */
async function move(from, env) {
  const folder = join(from.root, 'backup');
  expect(await dogged(from, 'backup', folder)).toMatchObject({ exitCode: 0, stderr: '' });
  const to = await install(env);
  expect(await dogged(to, 'restore', folder)).toMatchObject({ exitCode: 0, stderr: '' });
  await to.start();

  const events = await to.events(done);
  expect(events).toEqual(await from.events(done));
  const name = events.find(({ data }) => data.media).data.media[0].attachment;
  const download = await to.client.request('runs.attachment', { id: done.id, name });
  expect(hash('sha256', Buffer.from(await download.arrayBuffer()))).toBe(name);
  expect(await to.approvals(parked)).toEqual(await from.approvals(parked));
  expect(await to.call('runs.get', { id: busy.id })).toMatchObject({ status: 'paused', reason: 'restored' });
  expect(to.read('notes/周报.md')).toBe('Kept.');
  expect(statSync(latin1(to)).mtime).toEqual(new Date('2020-01-01'));
  expect(statSync(join(to.workspace, 'notes')).mode & 0o777).toBe(0o700);
  expect(readFileSync(join(to.home, 'dogged.yaml'), 'utf8')).toContain('concurrency');
  expect(statSync(join(folder, 'home')).mode & 0o77).toBe(0);
  await from.crash();
  return to;
}

beforeAll(async () => {
  if (withPostgres) postgres = await startPostgres();
  first = await install({}, { files: { 'notes/周报.md': 'Kept.' }, settings: { concurrency: 5 } });
  await first.start();
  writeFileSync(latin1(first), 'Old.');
  utimesSync(latin1(first), new Date(), new Date('2020-01-01'));
  chmodSync(join(first.workspace, 'notes'), 0o700);
  first.write(
    'dot.png',
    await sharp({ create: { width: 2, height: 2, channels: 3, background: 'red' } })
      .png()
      .toBuffer(),
  );
  done = await first.run([call('read_file', { path: 'dot.png' }), complete()]);
  parked = await first.begin([call('write_file', { path: 'a.md', content: 'A' }), complete()], { ask: ['write_file'] });
  busy = await first.begin([({ attempt }) => ({ ...complete(), hold: attempt === 1 && gate().opened })]);
  await first.approvals(parked);
  await eventually('the model call', () => busy.requests.length);
});
afterAll(async () => {
  for (const app of apps) await app.stop();
  await postgres?.stop();
});

test('a backup taken while serving restores onto either database, and its runs go on', async () => {
  const onPostgres = withPostgres && (await move(first, { DATABASE_URL: await createDatabase(postgres.url) }));
  const last = await move(onPostgres || first);
  await last.approve((await last.approvals(parked))[0]);
  await last.call('runs.resume', { id: busy.id });
  await Promise.all([last.until(parked, 'completed'), last.until(busy, 'completed')]);
  expect(last.read('a.md')).toBe('A');
});

test('neither command overwrites anything, or puts the token where agents can read it', async () => {
  const folder = join(first.root, 'backup');
  symlinkSync(first.workspace, join(first.root, 'link'));
  const refusals = await Promise.all([
    dogged(first, 'backup', folder),
    dogged(first, 'backup', join(first.root, 'link', 'backup')),
    dogged(first, 'restore', first.workspace),
    dogged(first, 'restore', folder),
    dogged(apps[1], 'restore', folder),
  ]);
  expect(refusals.map(({ exitCode, stderr }) => exitCode === 1 && stderr)).toEqual(
    [/is not empty/, /outside the workspace/, /not a finished backup/, /already has a store/, /already has/].map(
      (cause) => expect.stringMatching(cause),
    ),
  );
});

test('all that a backup holds is on the disk before it is marked as finished', async () => {
  const folder = join(first.root, 'flushed');
  const flushed = new Set();
  const handle = await open(first.root);
  const sync = jest.spyOn(Object.getPrototypeOf(handle), 'sync').mockImplementation(async function () {
    if (!existsSync(join(folder, 'backup.json'))) flushed.add(fstatSync(this.fd).ino);
  });
  await handle.close();
  await backUp({ home: first.home, workspace: first.workspace, env: {} }, folder).finally(() => sync.mockRestore());
  const paths = ['.', 'home', 'home/dogged.db', 'home/dogged.yaml', 'workspace/notes', 'workspace/notes/周报.md'];
  expect(paths.filter((path) => !flushed.has(statSync(join(folder, path)).ino))).toEqual([]);
});
