// A backup is a folder: home/ with the store as one SQLite file, whichever database it came from, and workspace/.

import { constants, existsSync } from 'node:fs';
import {
  chmod,
  copyFile,
  lstat,
  mkdir,
  mkdtemp,
  readdir,
  readlink,
  realpath,
  rename,
  rm,
  symlink,
  utimes,
} from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import Sqlite from 'better-sqlite3';
import type { Backend } from '../../core/journal/backend.ts';
import { connectPostgres } from '../../core/journal/postgres.ts';
import { pauseRun } from '../../core/run/lifecycle.ts';
import { Problem } from '../../core/run/problem.ts';
import { redactor } from '../../core/run/text.ts';
import { flush, TEMPORARY_PREFIX, writeAtomically } from '../../core/workspace/atomic.ts';
import { forEachFile } from '../../core/workspace/pacer.ts';
import { VERSION } from '../../core/workspace/packaged.ts';
import { ifGone, ifMissing, isWithin, resolveLinks } from '../../core/workspace/paths.ts';
import { pinned } from '../../core/workspace/pinned.ts';
import { type DatabasePlace, explainingFailure, locateDatabase, openDatabase, storeOn } from '../database.ts';
import type { Folders } from '../defaults.ts';
import { prepareFolders } from '../home.ts';
import { copyFromPostgres, copyToPostgres } from './copy-store.ts';

export interface Installation extends Folders {
  env: NodeJS.ProcessEnv;
}

/** Written last, so a backup that was cut short is never taken for a whole one. */
const MANIFEST = 'backup.json';
/** The store is copied separately, Temporal's state is rebuilt from the store, and the rest is local to a machine. */
const NOT_COPIED = /^(dogged\.db.*|temporal([.-].*)?|commands|.*\.lock)$/;

const isEmpty = async (folder: string): Promise<boolean> => !(await readdir(folder).catch(ifMissing))?.length;

/** Paths are bytes here, because a name that is not UTF-8 would not survive as a string. */
const within = (folder: string | Buffer, name: Buffer): Buffer =>
  Buffer.concat([Buffer.from(folder), Buffer.from(sep), name]);

/**
 * Preserves a file's modification time, which dates a hand-written memory, and a folder's mode. `held` is the path of
 * `source` through its pinned folder. Returns whether a file was created.
 */
async function copyEntry(source: Buffer, held: Buffer, target: Buffer): Promise<boolean> {
  const stats = await lstat(held);
  if (stats.isDirectory()) {
    await copyFolder(source, target);
    await chmod(target, stats.mode);
    return false;
  }
  if (existsSync(target)) return false;
  if (stats.isSymbolicLink()) await symlink(await readlink(held, 'buffer'), target);
  if (!stats.isFile()) return false;
  await pinned(source, (file) => copyFile(file, target, constants.COPYFILE_FICLONE));
  await utimes(target, stats.atime, stats.mtime);
  return true;
}

/**
 * Copies a folder that is in use: what vanishes meanwhile is left out, and what is there already is kept.
 * `from` is a real path. Once this returns, the copy is on the disk.
 */
async function copyFolder(from: string | Buffer, to: string | Buffer, skip?: (name: string) => boolean): Promise<void> {
  const files: Buffer[] = [];
  await pinned(from, async (folder) => {
    const names = await readdir(folder, 'buffer');
    await mkdir(to, { recursive: true });
    for (const name of names) {
      if (String(name).startsWith(TEMPORARY_PREFIX) || skip?.(String(name))) continue;
      const target = within(to, name);
      if (await copyEntry(within(from, name), within(folder, name), target).catch(ifGone)) files.push(target);
    }
  });
  await forEachFile([...files, to], flush);
}

async function using<Opened extends Pick<Backend, 'close'>, Result>(
  opening: Promise<Opened>,
  work: (opened: Opened) => Promise<Result>,
): Promise<Result> {
  const opened = await opening;
  return work(opened).finally(() => opened.close());
}

async function copyStore(source: DatabasePlace, folder: string): Promise<void> {
  const target = locateDatabase(folder, {});
  if (source.kind === 'postgres') {
    return using(connectPostgres(source.url), (postgres) =>
      using(openDatabase(target), (sqlite) => copyFromPostgres(postgres.db, sqlite.db)),
    );
  }
  const sqlite = new Sqlite(source.file, { fileMustExist: true });
  try {
    sqlite.prepare('vacuum into ?').run(target.name);
  } finally {
    sqlite.close();
  }
}

/** Safe while Dogged is serving. The store is copied first, so every snapshot that it refers to gets copied too. */
export async function backUp({ home, workspace, env }: Installation, folder: string): Promise<void> {
  for (const [option, path] of Object.entries({ home, workspace })) {
    if (!existsSync(path))
      throw new Problem('bad_folder', `There is no ${option} at ${path}. Name it with --${option}.`);
    if (isWithin(await realpath(path), await resolveLinks(sep, resolve(folder))))
      throw new Problem('bad_folder', `Choose a folder outside the ${option}.`);
  }
  if (!(await isEmpty(folder))) throw new Problem('not_empty', `${folder} is not empty. Choose a new folder.`);

  const source = locateDatabase(home, env);
  await mkdir(join(folder, 'home'), { recursive: true, mode: 0o700 });
  await explainingFailure(source, () => copyStore(source, join(folder, 'home'))).catch(async (error) => {
    await rm(join(folder, 'home'), { recursive: true });
    throw error;
  });
  await flush(join(folder, 'home', 'dogged.db'));
  await copyFolder(await realpath(workspace), join(folder, 'workspace'));
  const isLeftOut = (name: string): boolean => NOT_COPIED.test(name) || resolve(home, name) === resolve(workspace);
  await copyFolder(await realpath(home), join(folder, 'home'), isLeftOut);
  await flush(folder);
  await writeAtomically(join(folder, MANIFEST), `${JSON.stringify({ version: VERSION, at: new Date() })}\n`);
}

/** Pauses the runs that would continue by themselves, since they might repeat what they did after the backup. */
async function holdRuns(backend: Backend): Promise<number> {
  const { runs, journal } = storeOn(backend, redactor([]));
  const why = 'Restored from a backup. It may have done more after the backup was taken: check, then resume it.';
  let paused = 0;
  for (const id of await runs.ids({ status: ['queued', 'running', 'waiting'] })) {
    const wasPaused = await journal.update(id, (tx) => {
      const { statusInfo, cancelling } = tx.state;
      const goesOn = !cancelling && (statusInfo.status !== 'waiting' || statusInfo.reason === 'timer');
      if (goesOn) pauseRun(tx, 'restored', why);
      return goesOn;
    });
    if (wasPaused) paused += 1;
  }
  return paused;
}

/** Overwrites nothing. A workspace that has anything in it is left as it is. */
export async function restore(
  installation: Installation,
  folder: string,
): Promise<{ paused: number; keptWorkspace: boolean }> {
  if (!existsSync(join(folder, MANIFEST))) throw new Problem('bad_backup', `${folder} is not a finished backup.`);
  const { home, workspace } = await prepareFolders(installation);
  const target = locateDatabase(home, installation.env);
  if (target.kind === 'sqlite' && [target.file, `${target.file}-wal`].some(existsSync))
    throw new Problem('not_empty', `${home} already has a store. Restore into another --home.`);

  const scratch = await mkdtemp(join(home, TEMPORARY_PREFIX));
  try {
    const staged = locateDatabase(scratch, {});
    await copyFile(join(folder, 'home', 'dogged.db'), staged.name);
    const paused = await using(openDatabase(staged), holdRuns);

    await copyFolder(await realpath(join(folder, 'home')), home, (name) => NOT_COPIED.test(name));
    const keptWorkspace = !(await isEmpty(workspace));
    if (!keptWorkspace) await copyFolder(await realpath(join(folder, 'workspace')), workspace);

    if (target.kind === 'sqlite') {
      await flush(staged.name);
      await rename(staged.name, target.file);
      await flush(home);
    } else {
      await using(openDatabase(target), (postgres) =>
        using(openDatabase(staged), (sqlite) => copyToPostgres(sqlite.db, postgres.db)),
      );
    }
    return { paused, keptWorkspace };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
