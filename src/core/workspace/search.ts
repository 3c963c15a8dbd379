import { mkdir, mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { TEMPORARY_PREFIX } from './atomic.ts';
import { chunksOf } from './chunks.ts';
import { ifMissing, namesOf, statsOf } from './paths.ts';
import { pinned } from './pinned.ts';
import { ripgrep, type Site } from './ripgrep.ts';
import { isOwnIgnoreFile, RUN_LOGS } from './run-log-paths.ts';
import { SHARED_FOLDERS } from './scope.ts';
import { isSecretFile, maskChunks } from './secrets.ts';
import { type Obstacle, survey } from './survey.ts';
import type { Workspace } from './workspace.ts';

const MOST_RESULTS = 100_000;

/** Skipped unless the glob names them. A search of memory/ would return invalidated memories. */
const NOISE = ['.git', 'node_modules', '/memory', '/scopes'];

const MATCHING = ['--line-number', '--crlf', '--smart-case', '--max-columns=400', '--max-columns-preview'];

export interface Query {
  glob?: string;
  pattern?: string;
}

export interface Findings {
  /** Sorted by path. `match` is `:line:text` where there was a pattern, and otherwise empty. */
  lines: { path: string; match: string }[];
  /** Whether there were too many to list. */
  cut: boolean;
  /** The folders that were left out, if there are any of that name. */
  skipped: string[];
  /** What could not be searched, or not in full. */
  missed: { path: string; why: Exclude<Obstacle, 'secret'> }[];
}

type Take = Parameters<typeof ripgrep>[2];

/** Searches masked copies of files, so that neither a match nor the lack of one tells anything of their secrets. */
async function searchMasked({ root, signal }: Site, paths: string[], args: string[], take: Take): Promise<string[]> {
  if (paths.length === 0) return [];
  const copies = await mkdtemp(join(tmpdir(), 'dogged-search-'));
  const unreadable: string[] = [];
  try {
    for (const path of paths) {
      await mkdir(dirname(join(copies, path)), { recursive: true });
      await pinned(join(root, path), (file) =>
        writeFile(join(copies, path), maskChunks(namesOf(root, { path }), chunksOf(file, signal))),
      ).catch(() => unreadable.push(path));
    }
    await ripgrep({ root: copies, signal }, args, take);
    return unreadable;
  } finally {
    await rm(copies, { recursive: true, force: true });
  }
}

async function searchContents(site: Site, globs: string[], pattern: string, take: Take): Promise<Findings['missed']> {
  const obstacles = await survey(site, globs);
  const args = [...MATCHING, `--regexp=${pattern}`];
  // The name is looked at again, for a file that has appeared since the survey.
  const isPlain = (path: string): boolean => (obstacles.get(path) ?? 'encoded') === 'encoded' && !isSecretFile([path]);
  const secret = [...obstacles].flatMap(([path, why]) => (why === 'secret' ? [path] : []));
  const unreadable = await Promise.all([
    ripgrep(site, [...globs, ...args], (path, rest) => !isPlain(path) || take(path, rest)),
    searchMasked(site, secret, args, take),
  ]);
  for (const path of unreadable.flat()) obstacles.set(path, 'unreadable');
  return [...obstacles].flatMap(([path, why]) => (why === 'secret' ? [] : [{ path, why }]));
}

function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

/**
 * Lists the files that match `glob`, or their lines that match `pattern`, with secrets masked. Links are not followed,
 * and run logs are never searched, since they tell of other people's runs.
 */
export async function search(site: Site, { glob, pattern }: Query): Promise<Findings> {
  const noise = NOISE.filter((folder) => !glob?.split('/').includes(folder.replace('/', '')));
  const spellings = glob ? new Set([glob.normalize('NFC'), glob.normalize('NFD')]) : [];
  const excluded = [...noise.map((folder) => `${folder}/`), RUN_LOGS, `${TEMPORARY_PREFIX}*`];
  const globs = [...spellings, ...excluded.map((each) => `!${each}`)].map((each) => `--glob=${each}`);

  const found: Findings['lines'] = [];
  const take: Take = (path, rest) => {
    if (found.length <= MOST_RESULTS && !isOwnIgnoreFile(site.root, path))
      found.push({ path, match: pattern ? `:${rest.replace(/\r$/, '')}` : '' });
    return found.length <= MOST_RESULTS;
  };
  const missed = pattern
    ? await searchContents(site, globs, pattern, take)
    : (await ripgrep(site, [...globs, '--files'], take)).map((path) => ({ path, why: 'unreadable' as const }));

  return {
    lines: found.slice(0, MOST_RESULTS).sort(byPath),
    cut: found.length > MOST_RESULTS,
    skipped: noise
      .filter((folder) => !folder.startsWith('/') || statsOf(join(site.root, folder)))
      .map((folder) => folder.replace('/', '')),
    missed: missed.sort(byPath),
  };
}

/** Searches a workspace. From a scope, a glob that starts with a shared folder searches that folder. */
export async function searchWorkspace(workspace: Workspace, query: Query, signal: AbortSignal): Promise<Findings> {
  const [top = '', ...rest] = query.glob?.split('/') ?? [];
  const folder = SHARED_FOLDERS.includes(top) && rest.length > 0 ? await workspace.locate(top) : undefined;
  const isShared = folder?.readOnly && (await stat(folder.absolute).catch(ifMissing))?.isDirectory();
  const { root, confine } = workspace;
  if (!isShared) return search({ root, confine, signal }, query);
  const found = await search({ root: folder.absolute, confine, signal }, { ...query, glob: `/${rest.join('/')}` });
  const fromRoot = <Item extends { path: string }>(item: Item): Item => ({ ...item, path: `${top}/${item.path}` });
  return { ...found, lines: found.lines.map(fromRoot), missed: found.missed.map(fromRoot) };
}
