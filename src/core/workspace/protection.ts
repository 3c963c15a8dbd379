import { readdir } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { ifMissing, isWithin, type Place, resolveLinks } from './paths.ts';

/** At the root: the files that instruct later runs. */
export const STEERING = ['agents', 'skills', 'evals', 'context.md', 'AGENTS.md'];

/** At the root: written only by the runtime. */
export const RESERVED = ['memory', 'logs'];

/** At any depth: files that other programs execute or obey without showing them. */
export const EXECUTED = [
  '.git',
  '.gitconfig',
  '.gitmodules',
  '.githooks',
  '.husky',
  '.pre-commit-config.yaml',
  '.envrc',
  '.bashrc',
  '.bash_profile',
  '.profile',
  '.zshrc',
  '.zprofile',
  '.vscode',
  '.idea',
  '.devcontainer',
  '.claude',
  '.cursor',
  '.mcp.json',
  '.github',
  '.gitlab-ci.yml',
  '.circleci',
  '.buildkite',
  '.travis.yml',
  '.ci',
  'azure-pipelines.yml',
  'bitbucket-pipelines.yml',
  'Jenkinsfile',
];

export type Protection = 'steering' | 'reserved' | 'executed';

/** Normalises case and Unicode, so that spellings which some file system treats as one name compare equal. */
export function fold(path: string): string {
  // Nearly every name is ASCII, and a walk of the workspace folds them all.
  if (/^[ -~]*$/.test(path)) return path.toLowerCase();
  const plain = path.normalize('NFKC').replace(/\p{Default_Ignorable_Code_Point}/gu, '');
  return plain.toUpperCase().toLowerCase();
}

const FOLDED_EXECUTED = new Set(EXECUTED.map(fold));

/** The given paths, plus the targets of links at or inside them: writing to a target changes what the link shows. */
async function withLinkTargets(root: string, names: string[], { deep }: { deep: boolean }): Promise<string[]> {
  const reach = async (name: string): Promise<string[]> => {
    const real = await resolveLinks(root, name);
    const inside = deep ? await readdir(real, { recursive: true, withFileTypes: true }).catch(ifMissing) : undefined;
    const links = (inside ?? []).filter((entry) => entry.isSymbolicLink());
    const targets = await Promise.all(links.map((link) => resolveLinks(link.parentPath, link.name).catch(() => real)));
    return [join(root, name), real, ...targets];
  };
  const reached = (await Promise.all(names.map(reach))).flat();
  return [...new Set(reached)].filter((path) => isWithin(root, path)).map((path) => relative(root, path));
}

/** The protected paths of a workspace as they are now, from its root. They need not exist. */
export async function protectedPaths(root: string, scripts: string[]): Promise<Record<Protection, string[]>> {
  const present = new Set(await readdir(root));
  async function reach(names: string[], deep: boolean): Promise<string[]> {
    const there = names.filter((name) => present.has(name));
    return [...names.filter((name) => !present.has(name)), ...(await withLinkTargets(root, there, { deep }))];
  }
  const ownScripts = scripts.filter((script) => isWithin(root, script)).map((script) => relative(root, script));
  return {
    reserved: await reach(RESERVED, false),
    steering: await reach(STEERING, true),
    executed: [...(await reach(EXECUTED, false)), ...ownScripts],
  };
}

export function protectionOf(
  paths: Record<Protection, string[]>,
  place: Pick<Place, 'path' | 'asked'>,
): Protection | undefined {
  const spellings = [fold(place.path), fold(place.asked)];
  // A scope's folder is laid out like the root, and its runs are steered by it in the same way.
  const fromRoots = spellings.flatMap((path) => [path, path.replace(/^scopes\/[^/]+\//, '')]);
  const under = (kind: Protection): boolean =>
    paths[kind].some((folder) => fromRoots.some((path) => isWithin(fold(folder), path)));
  const named = spellings.some((path) => path.split(sep).some((name) => FOLDED_EXECUTED.has(name)));
  return (['reserved', 'steering', 'executed'] as const).find(under) ?? (named ? 'executed' : undefined);
}
