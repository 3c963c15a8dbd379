import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { oneLine } from '../domain/text.ts';
import { isWithin } from '../workspace/paths.ts';
import type { Launch } from './process.ts';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/nix/store'];

/** What programs need from /etc. The rest of it may hold secrets. */
const SYSTEM_SETTINGS = [
  'alternatives',
  'ld.so.cache',
  'ld.so.conf',
  'ld.so.conf.d',
  'passwd',
  'group',
  'nsswitch.conf',
  'hosts',
  'localtime',
  'timezone',
  'os-release',
  'protocols',
  'services',
  'mime.types',
  'fonts',
  'terminfo',
  'ssl/certs',
  'ssl/cert.pem',
  'ssl/openssl.cnf',
  'pki/tls/certs',
  'pki/ca-trust',
  'ca-certificates',
].map((name) => `/etc/${name}`);

/** Where applications and their settings are kept among the system's programs. */
const NOT_SYSTEM = ['/usr/src', '/usr/etc', '/usr/local/src', '/usr/local/etc'];

const ISOLATION = ['--unshare-all', '--unshare-user', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];

export const SANDBOX_HOME = '/tmp/home';

/** bubblewrap, once it has been seen to work here. */
export interface Sandbox {
  program: string;
  isolation: string[];
}

/** All that a sandboxed command can see besides the system's programs. */
export interface View {
  root: string;
  /** Paths outside the workspace, to read. */
  readable: string[];
  /** Folders that stay out of sight, even inside a readable one. */
  secret: string[];
  /** Absolute paths in the workspace that it may not change. */
  readOnly: (string | Buffer)[];
  /** Folders in the workspace that are shown empty. */
  hidden: string[];
  /** Files from outside, by the path that they get inside. */
  extras: Record<string, string>;
}

/** The Node.js that runs Dogged, with its npm, wherever a version manager has put it. */
function nodeInstallation(): string[] {
  const prefix = dirname(dirname(process.execPath));
  const isInstallation = basename(dirname(process.execPath)) === 'bin' && existsSync(join(prefix, 'lib/node_modules'));
  const paths = isInstallation ? ['bin', 'lib', 'include'].map((name) => join(prefix, name)) : [process.execPath];
  return paths.filter((path) => !isWithin('/usr', path) || NOT_SYSTEM.some((folder) => isWithin(folder, path)));
}

function systemMounts(): string[] {
  const mount = (path: string): string[] =>
    lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
  return [
    ...SYSTEM.filter(existsSync).flatMap(mount),
    ...NOT_SYSTEM.filter(existsSync).flatMap((path) => ['--tmpfs', realpathSync(path)]),
    ...SYSTEM_SETTINGS.flatMap((path) => ['--ro-bind-try', path, path]),
  ];
}

const PRIVATE_MOUNTS = ['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp', '--dir', SANDBOX_HOME];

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
  const trial = await attempt([...isolation, ...systemMounts(), ...PRIVATE_MOUNTS, '/bin/sh', '-c', 'exit']);
  if (!trial.failed) return { program, isolation };
  return { missing: `bubblewrap does not work here (${oneLine(trial.stderr || trial.shortMessage || '')})` };
}

/** Where each secret folder would show, through a mount of a folder that holds it. */
function masksFor(secret: string[], mounted: string[]): string[] {
  return mounted.flatMap((folder) => {
    const real = realpathSync(folder);
    const inside = secret.filter((path) => isWithin(real, path));
    return inside.flatMap((path) => ['--tmpfs', join(folder, path.slice(real === '/' ? 0 : real.length))]);
  });
}

/** The folders between the root and each path, outermost first. */
function foldersAbove(root: string, paths: View['readOnly']): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = dirname(path.toString()); folder.length > root.length; folder = dirname(folder))
      folders.add(folder);
  }
  return [...folders].sort();
}

function workspaceMounts({ root, readOnly, hidden }: View): (string | Buffer)[] {
  return [
    // A mount point cannot be renamed, so these hold a protected path's folders in place. The mount of the root then
    // covers them, which keeps the workspace one file system, where files can be renamed and linked freely.
    ...[root, ...foldersAbove(root, readOnly), root].flatMap((folder) => ['--bind', folder, folder]),
    ...readOnly.flatMap((path) => ['--ro-bind-try', path, path]),
    ...hidden.flatMap((folder) => ['--tmpfs', folder, '--remount-ro', folder]),
  ];
}

/** The server's search path, less what cannot be seen, with its own Node.js first. */
function searchPath(path = '', visible: string[]): string {
  const folders = path.split(delimiter).filter((folder) => visible.some((mounted) => isWithin(mounted, folder)));
  return [...new Set([dirname(process.execPath), ...folders, '/usr/local/bin', '/usr/bin', '/bin'])].join(delimiter);
}

/** `env` is all that bubblewrap itself gets, since its environment can be read from inside, through /proc. */
export function sandboxed({ program, isolation }: Sandbox, view: View, argv: string[], env: NodeJS.ProcessEnv): Launch {
  const isSecret = (path: string): boolean => view.secret.some((folder) => isWithin(folder, realpathSync(path)));
  const readable = [...nodeInstallation(), ...view.readable].filter((path) => existsSync(path) && !isSecret(path));
  const options = [
    ...isolation,
    ...systemMounts(),
    ...PRIVATE_MOUNTS,
    ...readable.flatMap((path) => ['--ro-bind', path, path]),
    ...masksFor(view.secret, ['/usr', ...readable]),
    ...workspaceMounts(view),
    ...Object.entries(view.extras).flatMap(([inside, outside]) => ['--ro-bind', outside, inside]),
    '--remount-ro',
    '/',
    '--chdir',
    view.root,
    '--info-fd',
    '4',
  ];
  return {
    argv: [program, '--args', '3', ...argv],
    cwd: '/',
    env: { HOME: SANDBOX_HOME, ...env, PATH: searchPath(env.PATH, [...SYSTEM, ...readable]) },
    options: Buffer.concat(options.flatMap((option) => [Buffer.from(option), Buffer.of(0)])),
  };
}
