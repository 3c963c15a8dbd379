import { stat } from 'node:fs/promises';
import { ifMissing } from './paths.ts';
import { SHARED_FOLDERS } from './scope.ts';
import { type Findings, type Query, search } from './search.ts';
import type { Workspace } from './workspace.ts';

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
