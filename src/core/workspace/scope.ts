import { lstat } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import { Problem } from '../run/problem.ts';
import { ifMissing, isWithin, locate, type Place } from './paths.ts';

/** From a scope, these names lead to the shared folders. */
export const SHARED_FOLDERS = ['agents', 'skills'];

/** A scope may have its own of these, which its runs are given after the shared ones. */
const SHARED_FILES = ['context.md', 'AGENTS.md'];

/** Finds a path in a scope's own folder, or among the few things that every scope may read. */
export async function locateInScope(
  root: string,
  sharedRoot: string,
  path: string,
  options: { follow?: boolean; reading?: boolean } = {},
): Promise<Place> {
  const own = await locate(root, path, options);
  const asked = relative(root, resolve(root, path));
  const fallsBack = options.reading && SHARED_FILES.includes(asked) && !(await lstat(own.absolute).catch(ifMissing));
  if (!fallsBack && !SHARED_FOLDERS.includes(asked.split(sep)[0] ?? '')) return own;

  const shared = await locate(sharedRoot, asked, options);
  if (isWithin(join(sharedRoot, 'scopes'), shared.absolute))
    throw new Problem('outside_workspace', `${path} leads into a scope, so it is not shared.`);
  return { ...shared, path: asked, readOnly: true };
}

export function assertWritable(places: Place[]): void {
  const shared = places.find(({ readOnly }) => readOnly);
  if (!shared) return;
  throw new Problem('forbidden', `${shared.asked} is shared, and read-only from within a scope.`, { status: 403 });
}
