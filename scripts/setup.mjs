// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work in a fresh clone.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 20)) {
  console.error(`Dogged needs Node 20.20 or later, and this is ${process.version}.`);
  process.exit(1);
}

function npm(...args) {
  const { status } = spawnSync('npm', args, { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

const changedAt = (path) => (existsSync(path) ? statSync(path).mtimeMs : 0);
const everythingIn = (folder) => [
  folder,
  ...readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
];
const isOlder = (product, sources) => sources.some((source) => changedAt(source) > changedAt(product));

if (isOlder('node_modules/.package-lock.json', ['package-lock.json'])) npm('ci', '--include=dev');
if (isOlder('dist/workflows.bundle.js', [...everythingIn('src'), 'package.json'])) npm('run', 'build');
