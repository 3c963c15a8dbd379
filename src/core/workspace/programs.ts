// Which programs Dogged runs outside the sandbox. None may be one that a sandboxed command has put there.
import { accessSync, constants } from 'node:fs';
import { devNull } from 'node:os';
import { delimiter, isAbsolute, join, sep } from 'node:path';
import { execa, type Options } from 'execa';
import { isWithin, resolveLinks } from './paths.ts';

const SYSTEM_PATH = ['/usr/bin', '/bin', '/usr/sbin', '/run/current-system/sw/bin'].join(delimiter);

/** Runs one of the system's own utilities, such as `mv`, whatever PATH says. */
export function runUtility(
  name: string,
  args: string[],
  options?: Pick<Options, 'cwd' | 'reject'>,
): Promise<{ stdout: string }> {
  return execa(name, args, { ...options, env: { PATH: SYSTEM_PATH } });
}

/**
 * `env`, with a PATH that lacks the folders that are relative or in the workspace, such as the node_modules/.bin that
 * npm adds. Where none is left it leads nowhere, since an empty one would stand for the current folder.
 */
export async function withSafePath(env: NodeJS.ProcessEnv, workspace: string): Promise<NodeJS.ProcessEnv> {
  const safe: string[] = [];
  for (const folder of (env.PATH ?? process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) {
    const real = await resolveLinks(sep, folder).catch(() => folder);
    if (!isWithin(workspace, folder) && !isWithin(workspace, real)) safe.push(folder);
  }
  return { ...env, PATH: safe.join(delimiter) || devNull };
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Looks only in the absolute folders of PATH, since a relative one depends on where Dogged was started. */
export function onPath(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return (env.PATH ?? '')
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => join(folder, name))
    .find(isExecutable);
}
