import { mkdir, readFile, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { codeOf, messageOf, Problem } from '../core/run/problem.ts';
import { writeAtomically } from '../core/workspace/atomic.ts';
import { ifMissing, isWithin } from '../core/workspace/paths.ts';
import { newToken } from '../features/users/index.ts';
import { type Folders, tokenFile } from './defaults.ts';
import { isServerRunningIn } from './temporal/embedded.ts';
import type { Topology } from './topology.ts';

async function makeFolder(option: string, path: string, mode?: number): Promise<void> {
  await mkdir(path, { recursive: true, mode }).catch((error) => {
    throw new Problem('bad_folder', `${option}: ${path} cannot be used as a folder (${codeOf(error)}).`);
  });
}

/** Makes both folders where they are missing, and returns their real paths. */
export async function prepareFolders(folders: Folders): Promise<Folders> {
  await makeFolder('--home', folders.home, 0o700);
  await makeFolder('--workspace', folders.workspace);
  const [home, workspace] = await Promise.all([realpath(folders.home), realpath(folders.workspace)]);
  if (isWithin(workspace, home)) {
    throw new Problem(
      'bad_home',
      `The home (${home}) is inside the workspace, where agents could read it. Choose another --home or --workspace.`,
    );
  }
  return { home, workspace };
}

/** Returns undefined if another process holds the lock. It is an OS file lock, so a crash releases it. */
function lockFile(file: string, mode: 'alone' | 'shared'): Sqlite.Database | undefined {
  let lock: Sqlite.Database | undefined;
  try {
    lock = new Sqlite(file, { timeout: 500 });
    return lock.exec(mode === 'alone' ? 'BEGIN EXCLUSIVE' : 'BEGIN; SELECT * FROM sqlite_schema');
  } catch (error) {
    lock?.close();
    if (codeOf(error) === 'SQLITE_BUSY') return undefined;
    throw new Problem('bad_home', `${file} cannot be locked: ${messageOf(error)}. The home must be writable.`);
  }
}

/** Locks the parts of the home that cannot be freely shared: a SQLite store and the embedded Temporal. */
export function lockHome(home: string, { database, temporal }: Pick<Topology, 'database' | 'temporal'>): () => void {
  const locks: Sqlite.Database[] = [];
  const release = (): void => locks.forEach((lock) => lock.close());
  function take(name: string, mode: 'alone' | 'shared', hint: string): void {
    const lock = lockFile(join(home, name), mode);
    if (lock) return void locks.push(lock);
    release();
    throw new Problem('home_in_use', `Another Dogged server is using ${home}. ${hint}`);
  }

  const chooseAnother = 'Stop it, or choose another --home.';
  if (database.kind === 'sqlite' && database.shared)
    take('store.lock', 'shared', 'To share its SQLite store, start that one with --no-worker.');
  else if (database.kind === 'sqlite') take('store.lock', 'alone', chooseAnother);
  if (temporal.kind === 'embedded') take('temporal.lock', 'alone', chooseAnother);
  return release;
}

/** A worker that uses another process's embedded Temporal must share that process's home. */
export async function assertEmbeddedIn(home: string): Promise<void> {
  // Two checks: the server may outlive the lock's holder, and from another container only the lock is visible.
  if (await isServerRunningIn(home)) return;
  const unheld = lockFile(join(home, 'temporal.lock'), 'shared');
  if (!unheld) return;
  unheld.close();
  throw new Problem('other_home', `The home (${home}) is not that of the server whose Temporal this worker reached.`, {
    hint: 'Give it the --home of `dogged serve --no-worker`.',
  });
}

/** The token that was given, or else the home's, which is made on first use. */
export async function ownerToken(home: string, given: string | undefined): Promise<string> {
  if (given && !/^[\x21-\x7e]+$/.test(given))
    throw new Problem('bad_token', 'DOGGED_TOKEN must be printable ASCII with no spaces.');
  const stored = async (): Promise<string | undefined> =>
    (await readFile(tokenFile(home), 'utf8').catch(ifMissing))?.trim();
  const known = given ?? (await stored());
  if (known) return known;

  // Processes that start together must agree on one token.
  let lock: Sqlite.Database | undefined;
  while (!lock) lock = lockFile(join(home, 'token.lock'), 'alone') ?? (await sleep(20, undefined));
  try {
    const token = (await stored()) || newToken();
    await writeAtomically(tokenFile(home), `${token}\n`, 0o600);
    return token;
  } finally {
    lock.close();
  }
}
