import { mkdir, realpath } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Locks } from '../journal/locks.ts';
import { type Isolatable, isolationOf } from '../run/isolation.ts';
import { Problem } from '../run/problem.ts';
import type { RunSetup } from '../run/run.ts';
import { isWithin, locate, type Place } from './paths.ts';
import { type Protection, protectedPaths } from './protection.ts';
import type { Confine } from './ripgrep.ts';
import { assertWritable, locateInScope } from './scope.ts';
import { createSnapshots, type Snapshots } from './snapshots.ts';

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

export interface WorkspaceHooks {
  /** Wraps each change that Dogged makes to a file. It runs while the file's lock is held. */
  aroundFileChange<Result>(file: string, work: () => Promise<Result>): Promise<Result>;
  confineSearch: Confine;
  /** Real paths of code that dogged.yaml runs, which are protected where they lie in the workspace. */
  protectedPrograms(): string[];
  /** Whether a content in the snapshots is still needed, though no journal names it. */
  holdsContent(hash: string): boolean;
}

interface WorkspaceOptions {
  folder: string;
  /** Holds the snapshots, and the workspaces of isolated runs. */
  home: string;
  locks: Locks;
  hooks: { [Name in keyof WorkspaceHooks]: WorkspaceHooks[Name][] };
}

export type Workspaces = Awaited<ReturnType<typeof openWorkspaces>>;

export async function openWorkspaces({ folder, home, locks, hooks }: WorkspaceOptions) {
  const snapshots = createSnapshots(join(home, 'snapshots'), (hash) => hooks.holdsContent.some((holds) => holds(hash)));

  function hold<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
    // The lock's name is relative, because another process may mount the folders at other paths.
    const name = `file ${relative(isWithin(shared.root, file) ? shared.root : home, file)}`;
    const watched = hooks.aroundFileChange.reduce((inner, around) => () => around(file, inner), work);
    return locks.hold(name, watched);
  }

  const programs = (): string[] => hooks.protectedPrograms.flatMap((list) => list());

  const at = (root: string): Workspace => ({
    root,
    snapshots,
    get confine() {
      return hooks.confineSearch[0];
    },
    locate: (path, options) => locate(root, path, options),
    protectedPaths: () => protectedPaths(root, programs()),
    exclusively(places, work) {
      assertWritable(places);
      // Locks are always taken in sorted order, to prevent deadlock.
      const names = [...new Set(places.map(({ absolute }) => absolute))].sort();
      return names.reduceRight((inner, name) => () => hold(name, inner), work)();
    },
  });

  async function made(path: string): Promise<Workspace> {
    await mkdir(path, { recursive: true });
    return at(await realpath(path));
  }

  /** The whole workspace, which holds the agents, the skills and context.md. */
  const shared = await made(folder);

  /** Where runs with the given scope work. */
  async function open(scope: string | null): Promise<Workspace> {
    if (scope === null) return shared;
    const { absolute } = await shared.locate(join('scopes', scope));
    if (absolute !== join(shared.root, 'scopes', scope))
      throw new Problem('bad_scope', `scopes/${scope} must be a folder of its own, not a link.`);
    const own = await made(absolute);
    return { ...own, locate: (path, options) => locateInScope(own.root, shared.root, path, options) };
  }

  /** Where a run works. */
  function of(setup: Pick<RunSetup, 'scope'> & Isolatable): Promise<Workspace> {
    const isolation = isolationOf(setup);
    return isolation ? made(join(home, 'trials', isolation.id)) : open(setup.scope);
  }

  return { shared, open, of };
}
