import { closeSync } from 'node:fs';
import { execa } from 'execa';
import { oneLine } from '../../core/run/text.ts';
import { onPath } from '../../core/workspace/programs.ts';
import type { Confine } from '../../core/workspace/ripgrep.ts';
import { type Exit, runProcess } from './process.ts';
import {
  mountsFor,
  type PinnedMount,
  pinMounts,
  readableIn,
  SANDBOX_HOME,
  searchPath,
  systemMounts,
  type View,
} from './view.ts';

const ISOLATION = ['--unshare-all', '--unshare-user', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];

const MOST_STARTS = 10;

/** bubblewrap, once it has been seen to work here. */
export interface Sandbox {
  program: string;
  isolation: string[];
  /** Not asked for where it can be done without: in one, root cannot read the files of other users. */
  userNamespace: string[];
}

interface Command {
  view: View;
  argv: string[];
  /** All that bubblewrap itself gets, since its environment can be read from inside, through /proc. */
  env: NodeJS.ProcessEnv;
}

/** The sandbox, or why there is none. */
export async function findSandbox(env: NodeJS.ProcessEnv): Promise<Sandbox | { missing: string }> {
  if (process.platform !== 'linux') return { missing: 'the sandbox needs Linux' };
  const program = onPath('bwrap', env);
  if (!program) return { missing: 'bubblewrap (bwrap) is not installed' };
  const attempt = (args: string[]) =>
    execa(program, args, { reject: false, env: {}, extendEnv: false, timeout: 30_000 });
  const help = String((await attempt(['--help'])).stdout);
  const isolation = [...ISOLATION, '--as-pid-1', ...(help.includes('--disable-userns') ? ['--disable-userns'] : [])];
  const trial = await attempt([...isolation, ...systemMounts(), '/bin/sh', '-c', 'exit']);
  if (trial.failed)
    return { missing: `bubblewrap does not work here (${oneLine(trial.stderr || trial.shortMessage || '')})` };
  if (!help.includes('--ro-bind-fd')) return { missing: 'this bubblewrap is too old to have --ro-bind-fd' };
  const plain = await attempt(['--ro-bind', '/', '/', '/bin/sh', '-c', 'exit']);
  return { program, isolation, userNamespace: plain.failed ? ['--unshare-user'] : [] };
}

function launch(sandbox: Sandbox, { view, argv, env }: Command, signal: AbortSignal): Promise<Exit> {
  const readable = readableIn(view);
  const mounts: PinnedMount[] = [];
  try {
    for (const mount of pinMounts(view)) mounts.push(mount);
    const options = [
      ...sandbox.isolation,
      ...mountsFor(view, readable, mounts),
      '--chdir',
      view.root,
      '--info-fd',
      '4',
    ];
    return runProcess(
      {
        argv: [sandbox.program, '--args', '3', ...argv],
        cwd: '/',
        env: { HOME: SANDBOX_HOME, ...env, PATH: searchPath(readable, env.PATH) },
        options: Buffer.concat(options.flatMap((option) => [Buffer.from(option), Buffer.of(0)])),
        descriptors: mounts.map(({ descriptor }) => descriptor),
      },
      signal,
    );
  } finally {
    for (const { descriptor } of mounts) closeSync(descriptor);
  }
}

/** bubblewrap gives up, before the command starts, if a pinned file is saved anew. Only it writes to standard error. */
export async function runSandboxed(sandbox: Sandbox, command: Command, signal: AbortSignal): Promise<Exit> {
  for (let starts = 1; ; starts += 1) {
    const exit = await launch(sandbox, command, signal);
    if (exit.code !== 1 || !exit.complaint?.startsWith('bwrap:') || starts === MOST_STARTS) return exit;
  }
}

/** The program sees only itself, the system's libraries and the folder. */
export function confinementBy({ program: bubblewrap, userNamespace }: Sandbox): Confine {
  return ([program, ...args]) => {
    const libraries = ['/lib', '/lib64'].flatMap((folder) => ['--ro-bind-try', folder, folder]);
    const mounts = [...libraries, '--ro-bind', program, '/program', '--ro-bind-fd', '3', '/folder'];
    return [bubblewrap, ...userNamespace, '--die-with-parent', ...mounts, '--chdir', '/folder', '/program', ...args];
  };
}
