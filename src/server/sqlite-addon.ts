import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { messageOf, Problem } from '../core/run/problem.ts';
import { oneLine } from '../core/run/text.ts';

const PACKAGE = dirname(createRequire(import.meta.url).resolve('better-sqlite3/package.json'));
const SOURCES = ['package.json', 'binding.gyp', 'deps', 'src'];
const ADDON = join('build', 'Release', 'better_sqlite3.node');
const OPEN_A_DATABASE = `
  try { new (require(process.argv[1]))(':memory:').close(); }
  catch ({ message }) { console.log(message.split('Tried:')[0]); process.exit(1); }`;

export const BUILD_NEEDS = `It needs npm, the right to write in ${PACKAGE}, and either a way to GitHub or python3, make and a C++ compiler.`;

/**
 * Why SQLite's native addon does not load, if it does not. npm 12 installs it unbuilt, and each major Node version
 * needs its own build. A child process tests it, since a process that loaded the wrong addon cannot load another.
 */
export async function sqliteFault(): Promise<string | undefined> {
  const trial = await execa(process.execPath, ['--eval', OPEN_A_DATABASE, PACKAGE], { reject: false });
  if (!trial.failed) return undefined;
  return `SQLite's addon does not load in Node ${process.version}: ${oneLine(trial.stdout || String(trial.signal), 500)}`;
}

/** Builds in a copy, so that a failure spoils nothing, and two processes that start together do not clash. */
async function build(env: NodeJS.ProcessEnv): Promise<void> {
  const nodeBin = dirname(process.execPath);
  const hasHeaders = existsSync(join(nodeBin, '../include/node/node.h'));
  const forThisNode = {
    PATH: [nodeBin, env.PATH].join(delimiter),
    JOBS: 'max',
    ...(hasHeaders && { npm_config_nodedir: dirname(nodeBin) }),
  };
  const copy = await mkdtemp(join(PACKAGE, 'building-'));
  try {
    for (const name of SOURCES) await cp(join(PACKAGE, name), join(copy, name), { recursive: true });
    // `npm rebuild` would report success and do nothing, where the host project has not allowed the script.
    await execa('npm', ['run', 'install'], { cwd: copy, env: { ...env, ...forThisNode }, stdin: 'ignore' });
    await mkdir(dirname(join(PACKAGE, ADDON)), { recursive: true });
    await rename(join(copy, ADDON), join(PACKAGE, ADDON));
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
}

/** Downloads or compiles the addon for this Node, unless it loads already. */
export async function ensureSqlite(env: NodeJS.ProcessEnv, say: (message: string) => void): Promise<void> {
  if (!(await sqliteFault())) return;
  say(`Installing SQLite's addon for Node ${process.version}. This happens once, and can take a few minutes.`);
  const fault = await build(env).then(sqliteFault, messageOf);
  if (fault) {
    throw new Problem('no_sqlite', `SQLite's addon could not be installed.\n${fault.slice(-3000)}\n`, {
      hint: BUILD_NEEDS,
    });
  }
}
