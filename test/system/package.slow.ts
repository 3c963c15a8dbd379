// Installs the package as a user would, outside the checkout. It needs the npm registry, and some minutes.
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { createApp } from '../support/app.ts';
import { isHealthy } from '../support/cluster.ts';
import { eventually, needs, writeFiles } from '../support/helpers.ts';
import { call, complete } from '../support/model.ts';

const PROGRAM = `
import { createClient, defineTool } from 'dogged';
import { z } from 'zod';

export const greet = defineTool({
  name: 'greet',
  description: 'Greets someone.',
  effect: 'read',
  input: z.object({ name: z.string() }),
  run({ name }) {
    // @ts-expect-error The input's type comes from its schema.
    name.toFixed();
    return name.toUpperCase();
  },
});

// @ts-expect-error A goal is required.
export const start = () => createClient({ url: '', token: '' }).call('runs.create', {});
`;

/** SQLite is compiled several times here, and takes minutes each time where it is optimised. */
const QUICK_BUILD = { CFLAGS: '-O0', CXXFLAGS: '-O0' };

/** Without what `npm test` adds, which would point an install at the checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(NODE_ENV$|npm_(package|lifecycle|config_local_prefix))/.test(name),
  ),
);
const run = (cwd, program, ...args) => execa(program, args, { cwd, env, extendEnv: false });

const sources = {
  async tarball(folder) {
    await run('.', 'npm', 'pack', '--pack-destination', folder);
    return join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.tgz')),
    );
  },
  async 'git URL'(folder) {
    const repository = join(folder, 'repository');
    cpSync('.', repository, {
      recursive: true,
      filter: (path) => !['node_modules', 'dist', '.git'].includes(basename(path)),
    });
    await run(repository, 'git', 'init');
    await run(repository, 'git', 'add', '.');
    await run(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Test');
    return `git+file://${repository}`;
  },
};

let app, server;
afterEach(async () => {
  server?.kill();
  await server;
  await app.stop();
});

const ADDON = 'node_modules/better-sqlite3/build/Release/better_sqlite3.node';

/** A folder with Node 24 and npm 12, which `.ci/run` installs. */
const newNode = process.env.TEST_NODE_24;
const installs = [
  { how: 'a tarball, with install scripts off', source: 'tarball', flags: ['--ignore-scripts'], isUnbuilt: true },
  { how: 'a git URL', source: 'git URL', flags: ['--allow-git=all'] },
];
if (needs('Node 24 in TEST_NODE_24', newNode))
  installs.push({
    how: 'a tarball, by npm 12 on Node 24',
    source: 'tarball',
    flags: [],
    isUnbuilt: true,
    bin: newNode,
  });

test.each(installs)(
  'installed from $how, it serves the main job and its types check',
  async ({ source, flags, isUnbuilt, bin }) => {
    const PATH = bin ? [bin, env.PATH].join(delimiter) : env.PATH;
    app = await createApp({ files: { 'notes/a.md': 'The importer shipped.' }, env: { ...QUICK_BUILD, PATH } });
    const project = join(app.root, 'project');
    writeFiles(project, { 'package.json': '{ "type": "module" }', 'tool.ts': PROGRAM });
    const install = ['install', '--no-audit', ...flags, await sources[source](app.root)];
    await execa('npm', install, { cwd: project, env: { ...env, ...QUICK_BUILD, PATH }, extendEnv: false });
    rmSync(join(app.root, 'repository'), { recursive: true, force: true });

    const options = '--noEmit --strict --module nodenext --target es2023 --skipLibCheck false tool.ts';
    await run(project, resolve('node_modules/.bin/tsc'), ...options.split(' '));
    expect(readdirSync(join(project, 'node_modules/dogged/examples'))).toEqual(readdirSync('examples'));

    const dogged = (args) =>
      execa(join(project, 'node_modules/.bin/dogged'), args, {
        cwd: project,
        env: app.env,
        extendEnv: false,
        reject: false,
      });
    async function sqliteFinding() {
      const { stdout } = await dogged([
        'doctor',
        '--json',
        '--home',
        app.home,
        '--temporal-port',
        `${app.temporalPort}`,
      ]);
      return JSON.parse(stdout).find(({ check }) => check === 'sqlite');
    }
    if (isUnbuilt) expect(await sqliteFinding()).toMatchObject({ status: 'fault' });
    if (bin && !process.version.startsWith('v24.')) {
      // As if Node had been upgraded since the install.
      cpSync(ADDON, join(project, ADDON));
      expect((await sqliteFinding()).detail).toMatch(/Node v24\..*NODE_MODULE_VERSION/);
    }

    server = dogged(app.serveArgs);
    await eventually('a healthy server', () => server.exitCode !== null || isHealthy(app.url), 900);
    if (server.exitCode !== null) throw new Error((await server).stderr);
    expect(await sqliteFinding()).toMatchObject({ status: 'ok' });

    const write = call('write_file', { path: 'report.md', content: '- importer' });
    const job = await app.begin([call('search_files', { pattern: 'importer' }), write, complete()], {
      ask: ['write_file'],
    });
    await app.approve((await app.approvals(job))[0]);
    await app.until(job, 'completed');
    expect(job.requests[0].body.system[0].text).toContain('Get facts from tools');
    expect([job.requests[1].heard, app.read('report.md')]).toEqual([expect.stringContaining('shipped'), '- importer']);

    const page = await (await fetch(app.url)).text();
    const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)[1], app.url));
    expect(script.headers.get('content-type')).toContain('javascript');
  },
  1_800_000,
);
