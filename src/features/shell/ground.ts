import { stat } from 'node:fs/promises';
import { relative } from 'node:path';
import { count } from '../../core/run/text.ts';
import { isLink } from '../../core/workspace/hashes.ts';
import { isWithin, resolveLinks } from '../../core/workspace/paths.ts';
import { SHARED_FOLDERS } from '../../core/workspace/scope.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { ShellSettings } from './settings.ts';
import { type Ground, isProtected, type Survey, survey } from './survey.ts';

export type SnapshotLimits = ShellSettings['snapshot'];

/** A run without a scope works in the whole workspace, and its commands are kept from the scopes inside it. */
export async function groundOf(workspace: Workspace, { scope }: { scope: string | null }): Promise<Ground> {
  const hidden = scope === null ? ['scopes'] : [];
  return { root: workspace.root, protections: await workspace.protectedPaths(), hidden };
}

/** The shared folders that a scope's file tools read, for its commands to find under the same names. */
export async function sharedFolders(workspace: Workspace): Promise<[name: string, absolute: string][]> {
  const find = async (name: string): Promise<[string, string][]> => {
    const { absolute, readOnly } = await workspace.locate(name);
    const isLent = readOnly && !isWithin(absolute, workspace.root) && (await stat(absolute)).isDirectory();
    return isLent ? [[name, absolute]] : [];
  };
  return (await Promise.all(SHARED_FOLDERS.map((name) => find(name).catch(() => [])))).flat();
}

/** Why a workspace is too large for a snapshot, if it is. */
export function excessOf({ files, bytes }: Survey, limits: SnapshotLimits): string | undefined {
  if (files.size > limits.files) return `more than ${count(limits.files, 'file')} (shell.snapshot.files)`;
  if (bytes > limits.megabytes * 1e6) return `more than ${limits.megabytes} MB (shell.snapshot.megabytes)`;
  return undefined;
}

/** Surveys the ground, and extends its protection to wherever protected links at any depth lead. */
export async function surveyFully(ground: Ground): Promise<{ ground: Ground; found: Survey }> {
  const { root, protections } = ground;
  const found = await survey(ground);
  const targets: string[] = [];
  for (const [path, stats] of found.files) {
    if (!isLink(stats) || !isProtected(ground, path)) continue;
    const target = await resolveLinks(root, path).catch(() => root);
    if (target !== root && isWithin(root, target)) targets.push(relative(root, target));
  }
  const unprotected = targets.filter((target) => !isProtected(ground, target));
  if (unprotected.length === 0) return { ground, found };
  const wider = { ...ground, protections: { ...protections, executed: [...protections.executed, ...unprotected] } };
  return { ground: wider, found: await survey(wider) };
}
