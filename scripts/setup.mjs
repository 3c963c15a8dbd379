// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work in a fresh clone.
import { spawnSync } from 'node:child_process';
import { lstatSync } from 'node:fs';
import { isStale } from './freshness.mjs';

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 20)) {
  console.error(`Dogged needs Node 20.20 or later, and this is ${process.version}.`);
  process.exit(1);
}

function npm(...args) {
  const { status } = spawnSync('npm', args, { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

// `npm ci` would empty the folder that a link leads to, which belongs to another checkout.
const isBorrowed = lstatSync('node_modules', { throwIfNoEntry: false })?.isSymbolicLink();
// npm prepares at the end of an install, and again for `npx dogged` and `npm link`, when a server may be using dist/.
const isPreparing = process.env.npm_lifecycle_event === 'prepare';
// The one install script that matters is SQLite's, which is run below, in the same way under every npm.
if (!isBorrowed && !isPreparing && isStale('node_modules/.package-lock.json', ['package-lock.json']))
  npm('ci', '--include=dev', '--ignore-scripts');

const sources = ['src', 'console', 'scripts', 'tsconfig.json', 'package.json', 'package-lock.json'];
if (isStale('dist/workflows.bundle.js', sources)) npm('run', 'build');

if (!isPreparing) {
  const { ensureSqlite } = await import('../dist/server/sqlite-addon.js');
  await ensureSqlite(process.env, console.error).catch(({ message, hint }) => {
    console.error(message, hint);
    process.exit(1);
  });
}
