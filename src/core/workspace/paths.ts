import { existsSync, lstatSync, realpathSync, type Stats } from 'node:fs';
import { readdir, readFile, readlink } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { codeOf, Problem } from '../run/problem.ts';
import { pinned } from './pinned.ts';

/** A path that is known to lie inside a workspace. */
export interface Place {
  /** From the root, with links resolved. */
  path: string;
  /** Had no links in it when it was located. Access it through `pinned`, which checks that this still holds. */
  absolute: string;
  /** From the root, as it was asked for. */
  asked: string;
  /** Set for a shared file as seen from a scope. */
  readOnly?: true;
}

const MOST_LINKS = 40;

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** For `catch`: turns a missing path into undefined and rethrows any other error. */
export function ifMissing(error: unknown): undefined {
  if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
  throw error;
}

/** For `catch`: what was at a path a moment ago has gone, or something of another kind has taken its place. */
export function ifGone(error: unknown): undefined {
  const isNoLink = codeOf(error) === 'EINVAL' && (error as NodeJS.ErrnoException).syscall === 'readlink';
  return isNoLink || ['ELOOP', 'EISDIR', 'not_a_file'].includes(codeOf(error) ?? '') ? undefined : ifMissing(error);
}

/** `lstat`, or undefined for a missing path. Synchronous, because that is far quicker than the thread pool. */
export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch (error) {
    return ifMissing(error);
  }
}

/** The real path, from the root, of what the workspace's `.env` leads to. It is often a link to one of several. */
export function envFileOf(root: string): string {
  const link = join(root, '.env');
  return statsOf(link)?.isSymbolicLink() && existsSync(link) ? relative(root, realpathSync(link)) : '.env';
}

/** The paths that a file goes by, its own first. They decide which of its secrets are masked. */
export function namesOf(root: string, { path, asked = path }: { path: string; asked?: string }): [string, ...string[]] {
  return path === envFileOf(root) ? [path, asked, '.env'] : [path, asked];
}

/** What a folder holds, or nothing where it is missing. */
export function namesIn({ absolute }: Place): Promise<string[] | undefined> {
  return pinned(absolute, (folder) => readdir(folder)).catch(ifMissing);
}

export function contentOf({ absolute }: Place): Promise<Buffer> {
  return pinned(absolute, (file) => readFile(file));
}

/** macOS saves "é" as two code points and a model writes it as one. Both name the same file here. */
async function spelling(folder: string, name: string): Promise<string> {
  if (name.normalize('NFC') === name.normalize('NFD')) return name;
  const names = (await readdir(folder).catch(ifMissing)) ?? [];
  return names.includes(name) ? name : (names.find((other) => other.normalize() === name.normalize()) ?? name);
}

/** Where the link at a path leads, if there is one. */
async function linkAt(path: string): Promise<string | undefined> {
  if (!statsOf(path)?.isSymbolicLink()) return undefined;
  return readlink(path).catch(ifGone);
}

/** Like `realpath`, but also for what does not exist yet, a link to such a path included. */
export async function resolveLinks(from: string, path: string, followLast = true): Promise<string> {
  const pending = path.split(sep);
  let current = from;
  for (let links = 0, name = pending.shift(); name !== undefined; name = pending.shift()) {
    if (name === '..') current = dirname(current);
    if (name === '..' || name === '.' || name === '') continue;
    const next = join(current, await spelling(current, name));
    const target = followLast || pending.length > 0 ? await linkAt(next) : undefined;
    if (target === undefined) {
      current = next;
      continue;
    }
    if (++links > MOST_LINKS) throw new Problem('bad_path', 'The path leads through a loop of links.');
    if (isAbsolute(target)) current = sep;
    pending.unshift(...target.split(sep));
  }
  return current;
}

/** `root` must be a real path. With `follow` false, a link at the end of the path is not resolved. */
export async function locate(root: string, path: string, { follow = true } = {}): Promise<Place> {
  if (path.includes('\0') || path.split(sep).some((name) => Buffer.byteLength(name) > 255) || path.length > 2000) {
    throw new Problem('bad_path', 'The path is too long, or has a NUL character in it.');
  }
  const lexical = resolve(root, path);
  const asked = relative(root, lexical);
  const absolute = isWithin(root, lexical) ? await resolveLinks(root, asked, follow) : lexical;
  if (!isWithin(root, absolute)) {
    throw new Problem('outside_workspace', `${path} leads outside the workspace.`, {
      hint: 'Use a path relative to the workspace root, such as notes/today.md. Nothing outside can be reached.',
    });
  }
  return { path: relative(root, absolute), absolute, asked };
}
