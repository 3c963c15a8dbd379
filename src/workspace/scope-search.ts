import { stat } from 'node:fs/promises';
import { ifMissing } from './paths.ts';
import { SHARED_FOLDERS } from './scope.ts';
import { type Findings, search } from './search.ts';
import type { Workspace } from './workspace.ts';

/** Searches a workspace. From a scope, a glob that starts with a shared folder searches that folder. */
export async function searchWorkspace(workspace: Workspace, query: Parameters<typeof search>[1]): Promise<Findings> {
  const [top = '', ...rest] = query.glob?.split('/') ?? [];
  const folder = SHARED_FOLDERS.includes(top) && rest.length > 0 ? await workspace.locate(top) : undefined;
  const isShared = folder?.readOnly && (await stat(folder.absolute).catch(ifMissing))?.isDirectory();
  if (!isShared) return search(workspace.root, query, workspace.confine);
  const found = await search(folder.absolute, { ...query, glob: `/${rest.join('/')}` }, workspace.confine);
  return { ...found, lines: found.lines.map((line) => `${top}/${line}`) };
}
