// Which programs Dogged runs outside the sandbox. None may be one that a sandboxed command has put there.
import { delimiter, isAbsolute, sep } from 'node:path';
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

/** PATH, less the folders that are relative or in the workspace, such as the node_modules/.bin that npm adds. */
export async function pathOutside(workspace: string, path = ''): Promise<string> {
  const folders = path.split(delimiter).filter(isAbsolute);
  const real = await Promise.all(folders.map((folder) => resolveLinks(sep, folder).catch(() => folder)));
  return folders
    .filter((folder, index) => ![folder, real[index] ?? folder].some((each) => isWithin(workspace, each)))
    .join(delimiter);
}
