import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { test } from '@jest/globals';

/** Polls until `check` returns something truthy, and returns that. */
export async function eventually(what, check, seconds = 60) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(30)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

export const scratchFolder = () => realpathSync(mkdtempSync(join(tmpdir(), 'dogged-test-')));

export function writeFiles(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

async function isFree(port) {
  const probe = createServer().listen(port, '127.0.0.1');
  return once(probe, 'listening').then(
    () => once(probe.close(), 'close').then(() => true),
    () => false,
  );
}

/** A port that is free, as is the one 1000 above it, below the range that the system hands out by itself. */
export async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 21_000);
    if ((await isFree(port)) && (await isFree(port + 1000))) return port;
  }
}

/** For suites that need a program: a user without it is told of the skip, and in CI its absence is a failure. */
export function needs(program, present) {
  if (present) return true;
  if (process.env.CI) throw new Error(`${program} is missing, and CI must run every suite.`);
  console.warn(`Skipping a suite that needs ${program}.`);
  test.skip(`needs ${program}`, () => {});
  return false;
}
