import { isUtf8 } from 'node:buffer';
import { chmod, lstat, mkdir, rename, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { FileChange } from '../../core/run/results.ts';
import { isLink } from '../../core/workspace/hashes.ts';
import { ifMissing, isWithin, resolveLinks, statsOf } from '../../core/workspace/paths.ts';
import { pinned } from '../../core/workspace/pinned.ts';
import { runUtility } from '../../core/workspace/programs.ts';
import { protectedPaths } from '../../core/workspace/protection.ts';
import type { Snapshots } from '../../core/workspace/snapshots.ts';
import { type Ground, guardedIn, isProtected, type Survey, survey } from './survey.ts';
import { changesBetween, keepTree, type Tree } from './tree.ts';

const MOST_ROUNDS = 20;

/** A workspace as a command found it. */
export interface FileIndex {
  at: number;
  ground: Ground;
  tree: Tree;
  guarded: string[];
  /** The survey's opaque paths, one character a byte. */
  opaque: string[];
  /** The workspace was too large, so `tree` is empty and no change can be told. */
  oversized: boolean;
}

/** What a command did to the workspace. */
export interface CommandEffects {
  changes: FileChange[];
  /** Protected paths that it made or replaced, which have been taken back. */
  refused: string[];
}

interface Circumstances {
  snapshots: Snapshots;
  sandboxed: boolean;
  /** Where refused files go. They are not deleted, because a person may have made them while the command ran. */
  setAside: string;
  /** A time by which the command was surely dead. */
  deadBy: number;
  command: string;
  /** The other commands under way in the same workspace, and when each began. */
  others: { command: string; since: number | undefined }[];
}

/** Undoes a `chmod` by which a command would shut the server out. */
async function openToOwner(absolute: string): Promise<void> {
  await pinned(absolute, async (path) => {
    const stats = await stat(path);
    const mode = stats.mode | (stats.isDirectory() ? 0o700 : 0o400);
    if (mode !== stats.mode) await chmod(path, mode);
  }).catch(ifMissing);
}

/** Gives a path a name that is text, or else a mode that lets it be read, so that nothing can hide in it. */
async function makeLegible(path: Buffer): Promise<void> {
  if (isUtf8(path)) return openToOwner(path.toString());
  const name = basename(path.toString('latin1'));
  const escaped = name.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`);
  await pinned(dirname(path.toString()), async (folder) => {
    const from = Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, 'latin1')]);
    if (!statsOf(join(folder, escaped))) await rename(from, join(folder, escaped));
  });
}

async function surveyAfter({ ground, opaque }: FileIndex, sandboxed: boolean): Promise<Survey> {
  const known = new Set(opaque);
  await openToOwner(ground.root);
  for (let round = 1; ; round += 1) {
    const found = await survey(ground);
    const fresh = found.opaque.filter((path) => !known.has(path.toString('latin1')));
    if (!sandboxed || fresh.length === 0 || round === MOST_ROUNDS) return found;
    await Promise.allSettled(fresh.map(makeLegible));
  }
}

/** When a path last changed. For one that has gone, that is when its nearest folder did. */
async function changedAt(absolute: string): Promise<number> {
  return (await lstat(absolute).catch(ifMissing))?.ctimeMs ?? changedAt(dirname(absolute));
}

/** Nothing tells which of two commands wrote a file. One that only the other names is left for that one to claim. */
async function isAnothers(absolute: string, { command, others }: Circumstances): Promise<boolean> {
  const names = (text: string): boolean => text.split(/[\s'"/<>|&;()=]+/).includes(basename(absolute));
  const starts = others.flatMap((other) => (names(other.command) && other.since) || []);
  return starts.length > 0 && !names(command) && (await changedAt(absolute)) >= Math.min(...starts);
}

/** Whether an approved command explains a new protected path. If not, a sandboxed one beside it may have made it. */
export function accountsFor(command: string, path: string): boolean {
  return path.split('/').some((name) => command.includes(name === '.git' ? 'git ' : name));
}

/** Whether a protected name now leads somewhere else, because a link on its way has been changed. */
async function isRedirected({ root, protections }: Ground): Promise<boolean> {
  const known = new Set(Object.values(protections).flat());
  const now = await protectedPaths(root, []).catch(() => undefined);
  return !now || Object.values(now).some((paths) => paths.some((path) => !known.has(path)));
}

async function moveOut(absolute: string, destination: string): Promise<void> {
  await mkdir(dirname(destination), { recursive: true });
  await openToOwner(absolute);
  if (statsOf(absolute)?.isDirectory())
    await pinned(absolute, (cwd) => runUtility('chmod', ['-R', 'u+rwX', '.'], { cwd, reject: false })).catch(ifMissing);
  // Unlike `rename`, this also works where the home is on another file system.
  await pinned(dirname(absolute), (cwd) => runUtility('mv', ['--', basename(absolute), destination], { cwd }));
}

async function takeBack(
  path: string,
  { ground, tree }: FileIndex,
  { snapshots, setAside }: Circumstances,
): Promise<void> {
  const absolute = join(ground.root, path);
  if ((await resolveLinks(ground.root, path, false)) !== absolute) return;
  await openToOwner(dirname(absolute));
  if (statsOf(absolute)) await moveOut(absolute, join(setAside, path));
  const earlier = tree.get(path);
  if (earlier) await snapshots.restore(absolute, earlier);
}

/** Works out what a dead command changed, and takes back what it had no right to. Also returns what it saw. */
export async function examine(
  fileIndex: FileIndex,
  circumstances: Circumstances,
): Promise<CommandEffects & { found: Survey; tree: Tree; guarded: string[] }> {
  const { ground } = fileIndex;
  const { snapshots, sandboxed, deadBy } = circumstances;
  const found = await surveyAfter(fileIndex, sandboxed);
  const tree = fileIndex.oversized ? fileIndex.tree : await keepTree(snapshots, ground.root, found, fileIndex.tree);

  const isLater = async (path: string): Promise<boolean> =>
    deadBy < found.at && (await changedAt(join(ground.root, path))) > deadBy;
  const changes: FileChange[] = [];
  for (const change of changesBetween(fileIndex.tree, tree)) if (!(await isLater(change.path))) changes.push(change);
  const guarded: string[] = [];
  for (const path of guardedIn(ground, found))
    if (!fileIndex.guarded.includes(path) && !(await isLater(path))) guarded.push(path);

  const links = changes.filter(({ before, after }) => [before, after].some((version) => version && isLink(version)));
  const redirected = links.length > 0 && (await isRedirected(ground));
  const badLinks = links.map(({ path }) => path).filter((path) => redirected || isProtected(ground, path));
  const refused = sandboxed ? [...new Set([...badLinks, ...guarded])] : [];
  for (const path of refused) await takeBack(path, fileIndex, circumstances);

  const own: FileChange[] = [];
  for (const change of changes) {
    const isTakenBack = refused.some((taken) => isWithin(taken, change.path));
    if (!isTakenBack && !(await isAnothers(join(ground.root, change.path), circumstances))) own.push(change);
  }
  return { changes: own, refused, found, tree, guarded };
}
