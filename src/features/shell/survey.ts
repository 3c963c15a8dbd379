import { isUtf8 } from 'node:buffer';
import { accessSync, constants, lstatSync, readdirSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { TEMPORARY_PREFIX } from '../../core/workspace/atomic.ts';
import { isLink } from '../../core/workspace/hashes.ts';
import { pacer } from '../../core/workspace/pacer.ts';
import { ifMissing } from '../../core/workspace/paths.ts';
import { pinned } from '../../core/workspace/pinned.ts';
import { EXECUTED, fold, type Protection, protectionOf } from '../../core/workspace/protection.ts';

/** At any depth: folders that a command can make again, so snapshots leave them out. */
export const REBUILDABLE = new Set([
  'node_modules',
  '.venv',
  '__pycache__',
  '.pytest_cache',
  '.mypy_cache',
  '.ruff_cache',
  '.tox',
  '.next',
  '.turbo',
  '.parcel-cache',
]);

/** The part of a workspace that a command works on. */
export interface Ground {
  root: string;
  protections: Record<Protection, string[]>;
  /** Folders at the root that the command is not shown. */
  hidden: string[];
}

export type FileStats = Pick<Stats, 'size' | 'mode' | 'ino' | 'mtimeMs' | 'ctimeMs'>;

export interface Survey {
  /** When it began. */
  at: number;
  /** Files and links. */
  files: Map<string, FileStats>;
  bytes: number;
  /** Protected files and folders. They are not looked into, since no command can change them. */
  guarded: string[];
  /** Absolute paths that cannot be kept: the server may not read them, or their names are not UTF-8. */
  opaque: Buffer[];
}

export function isProtected({ protections }: Ground, path: string): boolean {
  return protectionOf(protections, { path, asked: path }) !== undefined;
}

/** The protected paths that exist, links included. */
export function guardedIn(ground: Ground, { guarded, files }: Survey): string[] {
  const links = [...files].filter(([path, stats]) => isLink(stats) && isProtected(ground, path));
  return [...guarded, ...links.map(([path]) => path)];
}

/**
 * Lists a workspace without reading any file, and stops early once it has seen `enough`. The calls are synchronous,
 * in short slices, because that is several times quicker than a trip to the thread pool for each file.
 */
export async function survey(ground: Ground, enough = (_: Survey): boolean => false): Promise<Survey> {
  const { root, protections, hidden } = ground;
  const found: Survey = { at: Date.now(), files: new Map(), bytes: 0, guarded: [], opaque: [] };
  const telling = new Set([...EXECUTED, ...Object.values(protections).flat()].map((path) => fold(basename(path))));
  const folders = [''];
  const owner = process.getuid?.();

  function visit(path: string, name: string, held: string): void {
    if (hidden.includes(path)) return;
    const stats = lstatSync(held, { throwIfNoEntry: false });
    if (!stats || (stats.isFile() && name.startsWith(TEMPORARY_PREFIX))) return;
    if (!stats.isSymbolicLink() && telling.has(fold(name)) && isProtected(ground, path)) found.guarded.push(path);
    else if (stats.isDirectory()) {
      if (REBUILDABLE.has(name)) return;
      accessSync(held, constants.R_OK | constants.X_OK);
      folders.push(`${path}/`);
    } else if (stats.isFile() || stats.isSymbolicLink()) {
      const { size, mode, ino, mtimeMs, ctimeMs, uid } = stats;
      const surelyReadable = stats.isSymbolicLink() || (uid === owner && mode & constants.S_IRUSR);
      if (!surelyReadable) accessSync(held, constants.R_OK);
      found.files.set(path, { size, mode, ino, mtimeMs, ctimeMs });
      found.bytes += size;
    }
  }

  function couldVisit(folder: string, name: string, heldFolder: string): boolean {
    try {
      visit(folder + name, name, `${heldFolder}/${name}`);
      return true;
    } catch {
      return false;
    }
  }

  const pace = pacer();
  async function list(folder: string, held: string): Promise<void> {
    for (const bytes of readdirSync(held, 'buffer')) {
      if (!isUtf8(bytes) || !couldVisit(folder, bytes.toString(), held))
        found.opaque.push(Buffer.concat([Buffer.from(`${root}/${folder}`), bytes]));
      if (pace.due()) await pace.rest();
    }
  }

  for (const folder of folders) {
    if (enough(found)) break;
    await pinned(`${root}/${folder}`, (held) => list(folder, held)).catch(ifMissing);
  }
  return found;
}
