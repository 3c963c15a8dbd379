import { closeSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { execa } from 'execa';
import { oneLine } from '../../../core/run/text.ts';
import { onPath } from '../../../core/workspace/programs.ts';
import type { Confine } from '../../../core/workspace/ripgrep.ts';
import { type Exit, runProcess } from '../process.ts';
import { SANDBOX_HOME, type Sandbox, type SandboxBackend, type SandboxedCommand } from '../sandbox.ts';
import { apparmorMend } from './apparmor.ts';
import { mountsFor, type PinnedMount, pinMounts, readableIn, searchPath, systemMounts } from './mounts.ts';

const ISOLATION = ['--unshare-all', '--unshare-user', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];

const MOST_STARTS = 10;

/** bubblewrap takes 9,000 arguments, and each mount is slower than the last. */
const MOST_MOUNTS = 1000;

interface Installed {
  program: string;
  isolation: string[];
}

async function open(env: NodeJS.ProcessEnv): Promise<Sandbox | { missing: string }> {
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
  return {
    program,
    mostReadOnly: MOST_MOUNTS,
    run: (command, signal) => run({ program, isolation }, command, signal),
    // No user namespace is asked for where it can be done without: in one, root cannot read the files of other users.
    confineSearch: confinementBy(program, plain.failed ? ['--unshare-user'] : []),
  };
}

function launch(
  { program, isolation }: Installed,
  { view, argv, env }: SandboxedCommand,
  signal: AbortSignal,
): Promise<Exit> {
  const readable = readableIn(view);
  const mounts: PinnedMount[] = [];
  try {
    for (const mount of pinMounts(view)) mounts.push(mount);
    const options = [...isolation, ...mountsFor(view, readable, mounts), '--chdir', view.root, '--info-fd', '4'];
    return runProcess(
      {
        argv: [program, '--args', '3', ...argv],
        cwd: '/',
        // The command can read bubblewrap's own environment through /proc, so that holds nothing more.
        env: { HOME: SANDBOX_HOME, ...env, PATH: searchPath(readable, env.PATH) },
        async handshake(control, report) {
          control.end(Buffer.concat(options.flatMap((option) => [Buffer.from(option), Buffer.of(0)])));
          const info = (await json(report).catch(() => ({}))) as { 'child-pid'?: number };
          return info['child-pid'];
        },
        descriptors: mounts.map(({ descriptor }) => descriptor),
      },
      signal,
    );
  } finally {
    for (const { descriptor } of mounts) closeSync(descriptor);
  }
}

/** bubblewrap gives up, before the command starts, if a pinned file is saved anew. Only it writes to standard error. */
async function run(installed: Installed, command: SandboxedCommand, signal: AbortSignal): Promise<Exit> {
  for (let starts = 1; ; starts += 1) {
    const exit = await launch(installed, command, signal);
    if (exit.code !== 1 || !exit.complaint?.startsWith('bwrap:') || starts === MOST_STARTS) return exit;
  }
}

/** The program sees only itself, the system's libraries and the folder. */
function confinementBy(bwrap: string, userNamespace: string[]): Confine {
  return ([program, ...args]) => {
    const libraries = ['/lib', '/lib64'].flatMap((folder) => ['--ro-bind-try', folder, folder]);
    const mounts = [...libraries, '--ro-bind', program, '/program', '--ro-bind-fd', '3', '/folder'];
    return [bwrap, ...userNamespace, '--die-with-parent', ...mounts, '--chdir', '/folder', '/program', ...args];
  };
}

export const bubblewrap: SandboxBackend = {
  name: 'bubblewrap',
  open,
  mend: async (env) =>
    (await apparmorMend(env)) ?? 'On Linux, install the package bubblewrap and allow unprivileged user namespaces.',
};
