import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { pino } from 'pino';
import { locateDatabase, openDatabase } from '../../src/server/database.ts';
import { foldersIn, joinFolders } from '../../src/server/same-folders.ts';
import { startApp } from '../support/app.ts';
import { needs, scratchFolder } from '../support/helpers.ts';
import { gate } from '../support/model.ts';
import { createDatabase, hasPostgres, startPostgres } from '../support/postgres.js';

const log = pino({ enabled: false });
const newFolders = () => ({ home: scratchFolder(), workspace: scratchFolder() });

describe.each(needs('PostgreSQL', hasPostgres) ? ['SQLite', 'PostgreSQL'] : ['SQLite'])('on %s', (kind) => {
  let postgres, place, opened, members, folders;
  beforeEach(async () => {
    postgres = kind === 'PostgreSQL' ? await startPostgres() : undefined;
    const env = { DATABASE_URL: postgres && (await createDatabase(postgres.url)) };
    place = locateDatabase(scratchFolder(), env, { shared: true });
    [opened, members, folders] = [[await openDatabase(place)], [], newFolders()];
  });
  afterEach(async () => {
    await Promise.all(members.map((member) => member.stop()));
    await Promise.all(opened.map((store) => store.close()));
    await postgres?.stop();
  });

  async function open() {
    return opened[opened.push(await openDatabase(place)) - 1];
  }
  async function enter(where, store) {
    return members[members.push(await joinFolders(store ?? (await open()), where, log)) - 1];
  }

  test('another home or workspace is refused by name, and no file is left in it', async () => {
    await enter(folders);
    for (const name of ['home', 'workspace']) {
      const own = scratchFolder();
      await expect(enter({ ...folders, [name]: own })).rejects.toMatchObject({
        code: `other_${name}`,
        message: expect.stringContaining(own),
      });
      expect([own, ...Object.values(folders)].flatMap((folder) => readdirSync(folder))).toEqual([]);
    }
  });

  test('the same folders, as another machine sees them, are let in', async () => {
    await enter(folders);
    const record = foldersIn(opened[0].db);
    await record.write({ fingerprint: 'as another machine sees them' });
    await enter(folders);
    expect((await record.read()).generation).toBe(1);
  });

  test('of those that start at once with two workspaces, those with one of them get in', async () => {
    const other = { ...folders, workspace: scratchFolder() };
    const stores = [await open(), await open(), await open(), await open()];
    const outcomes = await Promise.allSettled(stores.map((store, index) => enter(index % 2 ? other : folders, store)));
    expect(outcomes.map(({ status }) => Number(status === 'fulfilled')).join('')).toMatch(/^(1010|0101)$/);
  });

  test('folders may change once nothing else runs', async () => {
    await (await enter(folders)).stop();
    const moved = newFolders();
    await enter(moved);
    await expect(enter(folders)).rejects.toMatchObject({ code: 'other_home' });
  });

  test('one that got in while the others were stalled is refused when they are back', async () => {
    const store = await open();
    let thaw;
    const stalling = {
      transformQuery: ({ node }) => node,
      transformResult: async ({ result }) => (await thaw?.opened, result),
    };
    await enter(folders, { ...store, db: store.db.withPlugin(stalling) });
    thaw = gate();
    const { refused } = await enter({ ...folders, workspace: scratchFolder() }).finally(thaw.open);
    // A server is still starting at this point, and listens only later.
    await sleep(4000);
    await expect(refused).rejects.toMatchObject({ code: 'other_workspace' });
  });
});

test('a worker is refused a SQLite store that no API has served', async () => {
  const app = await startApp({ env: { DATABASE_URL: undefined } });
  const home = join(app.root, 'own');
  const env = { ...app.env, TEMPORAL_ADDRESS: `127.0.0.1:${app.temporalPort}` };
  const { exitCode, stderr } = await app
    .cli(['worker', '--home', home, '--workspace', app.workspace], { env })
    .finally(app.stop);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(home)]);
});
