import { closeSync, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { oneLine } from '../domain/text.ts';
import type { Confine } from '../workspace/search.ts';
import { type Exit, runProcess } from './process.ts';
import { mountsFor, type PinnedMount, pinMounts, SANDBOX_HOME, searchPath, systemMounts, type View } from './view.ts';

const ISOLATION = ['--unshare-all', '--unshare-user', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];

/** bubblewrap, once it has been seen to work here. */
export interface Sandbox {
  program: string;
  isolation: string[];
}

/** The sandbox, or why there is none. */
export async function findSandbox(env: NodeJS.ProcessEnv): Promise<Sandbox | { missing: string }> {
  if (process.platform !== 'linux') return { missing: 'the sandbox needs Linux' };
  const program = (env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => folder.startsWith('/'))
    .map((folder) => join(folder, 'bwrap'))
    .find(existsSync);
  if (!program) return { missing: 'bubblewrap (bwrap) is not installed' };
  const attempt = (args: string[]) =>
    execa(program, args, { reject: false, env: {}, extendEnv: false, timeout: 30_000 });
  const help = String((await attempt(['--help'])).stdout);
  const isolation = [...ISOLATION, '--as-pid-1', ...(help.includes('--disable-userns') ? ['--disable-userns'] : [])];
  const trial = await attempt([...isolation, ...systemMounts(), '/bin/sh', '-c', 'exit']);
  if (trial.failed)
    return { missing: `bubblewrap does not work here (${oneLine(trial.stderr || trial.shortMessage || '')})` };
  if (!help.includes('--ro-bind-fd')) return { missing: 'this bubblewrap is too old to have --ro-bind-fd' };
  return { program, isolation };
}

/** `env` is all that bubblewrap itself gets, since its environment can be read from inside, through /proc. */
export function runSandboxed(
  sandbox: Sandbox,
  { view, argv, env }: { view: View; argv: string[]; env: NodeJS.ProcessEnv },
  signal: AbortSignal,
): Promise<Exit> {
  const mounts: PinnedMount[] = [];
  try {
    for (const mount of pinMounts(view)) mounts.push(mount);
    const options = [...sandbox.isolation, ...mountsFor(view, mounts), '--chdir', view.root, '--info-fd', '4'];
    return runProcess(
      {
        argv: [sandbox.program, '--args', '3', ...argv],
        cwd: '/',
        env: { HOME: SANDBOX_HOME, ...env, PATH: searchPath(view, env.PATH) },
        options: Buffer.concat(options.flatMap((option) => [Buffer.from(option), Buffer.of(0)])),
        descriptors: mounts.map(({ descriptor }) => descriptor),
      },
      signal,
    );
  } finally {
    // The process has been started by now, with copies of its own.
    for (const { descriptor } of mounts) closeSync(descriptor);
  }
}

/** The program sees only itself and the folder, so it must be statically linked. */
export function confinementBy({ program: bubblewrap }: Sandbox): Confine {
  return ([program, ...args]) => {
    const mounts = ['--ro-bind', program, '/program', '--ro-bind-fd', '3', '/folder'];
    return [bubblewrap, '--unshare-user', '--die-with-parent', ...mounts, '--chdir', '/folder', '/program', ...args];
  };
}
