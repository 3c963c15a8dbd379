import { stat } from 'node:fs/promises';
import { dirname, extname, join, resolve, sep } from 'node:path';
import { isWithin, resolveLinks } from '../../core/workspace/paths.ts';
import type { Program } from './settings.ts';

const CODE = /\.([cm]?[jt]sx?|py|rb|php|pl|lua|jar|wasm|(ba|z)?sh)$/i;

/** The files that a command line may run, as far as can be told from its words. */
export async function scriptsOf({ command, args, cwd }: Program): Promise<string[]> {
  const words = args.flatMap((arg) => [arg, ...arg.split(/[\s='";]+/)]).filter(Boolean);
  const runs = async (path: string): Promise<string[]> => {
    if (CODE.test(path)) return [path];
    const stats = await stat(path).catch(() => undefined);
    // Data files and folders in the arguments are meant to be worked on, so only executables count.
    return stats?.isFile() && (stats.mode & 0o111 || extname(path) === '') ? [path] : [];
  };
  const named = await Promise.all([...new Set(words)].map((word) => runs(resolve(cwd, word))));
  const program = command.includes(sep) ? [resolve(cwd, command)] : [];
  // `npm start` and `python -m` find their code from the folder that they run in.
  return [...program, ...named.flat(), join(cwd, 'package.json')];
}

/**
 * The paths to protect so that an agent needs approval to change these scripts: each script's folder, since it may load
 * its neighbours, and every node_modules above it. At the workspace root, the script instead of its folder.
 */
export async function guardedFor(scripts: string[], workspace: string): Promise<string[]> {
  const real = await Promise.all(scripts.map((script) => resolveLinks(sep, script).catch(() => script)));
  const guarded = [...scripts, ...real]
    .filter((script) => isWithin(workspace, script))
    .flatMap((script) => {
      const paths = [dirname(script) === workspace ? script : dirname(script)];
      for (let folder = dirname(script); isWithin(workspace, folder) && folder !== sep; folder = dirname(folder)) {
        paths.push(join(folder, 'node_modules'));
      }
      return paths;
    });
  return [...new Set(guarded)];
}
