import { mkdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { Problem } from '../domain/problem.ts';
import type { RunSetup } from '../domain/run.ts';
import { locate, type Place } from './paths.ts';
import { type Protection, protectedPaths } from './protection.ts';
import type { Confine } from './ripgrep.ts';
import { assertWritable, locateInScope } from './scope.ts';
import type { Snapshots } from './snapshots.ts';

/** A folder that runs work in. Every path that comes from a user or a model goes through `locate`. */
export interface Workspace {
  root: string;
  snapshots: Snapshots;
  /** Set where there is a sandbox. */
  confine?: Confine;
  /** With `reading`, a scope that has no context.md of its own gets the shared one. */
  locate(path: string, options?: { follow?: boolean; reading?: boolean }): Promise<Place>;
  protectedPaths(): Promise<Record<Protection, string[]>>;
  /** Runs `work` while no other part of Dogged changes these files. */
  exclusively<Result>(places: Place[], work: () => Promise<Result>): Promise<Result>;
}

export interface Workspaces {
  /** The whole workspace, which holds the agents, the skills and context.md. */
  shared: Workspace;
  /** Where runs with the given scope work. */
  open(scope: string | null): Promise<Workspace>;
  /** Where a run works. */
  of(setup: Pick<RunSetup, 'scope' | 'trial'>): Promise<Workspace>;
}

interface WorkspaceOptions {
  folder: string;
  /** Where throwaway workspaces are made. */
  trials: string;
  snapshots: Snapshots;
  confine?: Confine;
  /** Real paths of what dogged.yaml runs, which are protected where they lie inside. */
  scripts: string[];
  locks: { hold<Result>(name: string, work: () => Promise<Result>): Promise<Result> };
}

export async function openWorkspaces({
  folder,
  trials,
  snapshots,
  confine,
  scripts,
  locks,
}: WorkspaceOptions): Promise<Workspaces> {
  const at = (root: string): Workspace => ({
    root,
    snapshots,
    confine,
    locate: (path, options) => locate(root, path, options),
    protectedPaths: () => protectedPaths(root, scripts),
    exclusively(places, work) {
      assertWritable(places);
      // Always taken in the same order, so that two holders cannot wait for each other.
      const names = [...new Set(places.map(({ absolute }) => absolute))].sort();
      return names.reduceRight((inner, name) => () => locks.hold(name, inner), work)();
    },
  });

  async function made(path: string): Promise<Workspace> {
    await mkdir(path, { recursive: true });
    return at(await realpath(path));
  }

  const shared = await made(folder);

  async function open(scope: string | null): Promise<Workspace> {
    if (scope === null) return shared;
    const { absolute } = await shared.locate(join('scopes', scope));
    if (absolute !== join(shared.root, 'scopes', scope))
      throw new Problem('bad_scope', `scopes/${scope} must be a folder of its own, not a link.`);
    const own = await made(absolute);
    return { ...own, locate: (path, options) => locateInScope(own.root, shared.root, path, options) };
  }

  return { shared, open, of: ({ scope, trial }) => (trial ? made(join(trials, trial.id)) : open(scope)) };
}
