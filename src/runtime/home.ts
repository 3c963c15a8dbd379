import { randomBytes } from 'node:crypto';
import { mkdir, readFile, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { codeOf, Problem } from '../domain/problem.ts';
import { writeAtomically } from '../workspace/atomic.ts';
import { ifMissing, isWithin } from '../workspace/paths.ts';
import { tokenFile } from './defaults.ts';

/** Makes both folders where they are missing, and returns their real paths. */
export async function prepareFolders(folders: {
  home: string;
  workspace: string;
}): Promise<{ home: string; workspace: string }> {
  await mkdir(folders.home, { recursive: true, mode: 0o700 });
  await mkdir(folders.workspace, { recursive: true });
  const [home, workspace] = await Promise.all([realpath(folders.home), realpath(folders.workspace)]);
  if (isWithin(workspace, home)) {
    throw new Problem(
      'bad_home',
      `The home (${home}) is inside the workspace, where agents could read it. Choose another --home or --workspace.`,
    );
  }
  return { home, workspace };
}

/** Takes the home for this process. The lock is the operating system's, so a crash releases it. */
export function lockHome(home: string): () => void {
  const lock = new Sqlite(join(home, 'serve.lock'), { timeout: 500 });
  try {
    lock.exec('BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    if (codeOf(error) !== 'SQLITE_BUSY') throw error;
    throw new Problem('home_in_use', `Another Dogged server is using ${home}. Stop it, or choose another --home.`);
  }
  return () => void lock.close();
}

/** The token that was given, or else the home's, which is made on first use. */
export async function ownerToken(home: string, given: string | undefined): Promise<string> {
  if (given && !/^[\x21-\x7e]+$/.test(given))
    throw new Problem('bad_token', 'DOGGED_TOKEN must be printable ASCII with no spaces.');
  const known = given ?? (await readFile(tokenFile(home), 'utf8').catch(ifMissing))?.trim();
  if (known) return known;
  const token = `dgd_${randomBytes(24).toString('base64url')}`;
  await writeAtomically(tokenFile(home), `${token}\n`, 0o600);
  return token;
}
