// What a sandboxed command sees, as bubblewrap's options.
import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { ifMissing, isWithin } from '../../../core/workspace/paths.ts';
import { pin } from '../../../core/workspace/pinned.ts';
import { FIRST_HANDED } from '../process.ts';
import { SANDBOX_HOME, type View } from '../sandbox.ts';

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

/** The Node.js that runs Dogged, with its npm, wherever a version manager has put it. */
function nodeInstallation(): string[] {
  const prefix = dirname(dirname(process.execPath));
  const isInstallation = basename(dirname(process.execPath)) === 'bin' && existsSync(join(prefix, 'lib/node_modules'));
  const paths = isInstallation ? ['bin', 'lib', 'include'].map((name) => join(prefix, name)) : [process.execPath];
  return paths.filter((path) => !isWithin('/usr', path) || NOT_SYSTEM.some((folder) => isWithin(folder, path)));
}

const PRIVATE_MOUNTS = ['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp', '--dir', SANDBOX_HOME];

export function systemMounts(): string[] {
  const mount = (path: string): string[] =>
    lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
  return [
    ...SYSTEM.filter(existsSync).flatMap(mount),
    ...NOT_SYSTEM.filter(existsSync).flatMap((path) => ['--tmpfs', realpathSync(path)]),
    ...SYSTEM_SETTINGS.flatMap((path) => ['--ro-bind-try', path, path]),
    ...PRIVATE_MOUNTS,
  ];
}

/** Where each secret folder would show, through a mount of a folder that holds it. */
function masksFor(secret: string[], mounted: string[]): string[] {
  return mounted.flatMap((folder) => {
    const real = realpathSync(folder);
    const inside = secret.filter((path) => isWithin(real, path));
    return inside.flatMap((path) => ['--tmpfs', join(folder, path.slice(real === '/' ? 0 : real.length))]);
  });
}

/** The folders between the root and each path, innermost first. */
function foldersAbove(root: string, paths: View['readOnly']): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let folder = dirname(path.toString()); folder.length > root.length; folder = dirname(folder))
      folders.add(folder);
  }
  return [...folders].sort().reverse();
}

export interface PinnedMount {
  descriptor: number;
  inside: string | Buffer;
}

/** Mounted by name, one of these could by then be a link that another command has pointed out of the workspace. */
export function* pinMounts({ readOnly, lent }: View): Generator<PinnedMount> {
  for (const [from, inside] of [...readOnly.map((path) => [path, path] as const), ...lent]) {
    try {
      yield { descriptor: pin(from), inside };
    } catch (error) {
      ifMissing(error);
    }
  }
}

function workspaceMounts({ root, readOnly, hidden }: View, mounts: PinnedMount[]): (string | Buffer)[] {
  const bindRoot = ['--bind', root, root];
  return [
    ...bindRoot,
    // A mount point cannot be renamed, so these hold a protected path's folders in place. The mount of the root then
    // covers them, which keeps the workspace one file system, where files can be renamed and linked freely.
    ...foldersAbove(root, readOnly).flatMap((folder) => ['--tmpfs', folder]),
    ...bindRoot,
    ...mounts.flatMap(({ inside }, index) => ['--ro-bind-fd', String(FIRST_HANDED + index), inside]),
    ...hidden.flatMap((folder) => ['--tmpfs', folder, '--remount-ro', folder]),
  ];
}

/** The server's search path, less what cannot be seen, with its own Node.js first. */
export function searchPath(readable: string[], path = ''): string {
  const visible = [...SYSTEM, ...readable];
  const folders = path.split(delimiter).filter((folder) => visible.some((mounted) => isWithin(mounted, folder)));
  return [...new Set([dirname(process.execPath), ...folders, '/usr/local/bin', '/usr/bin', '/bin'])].join(delimiter);
}

/** What can be read besides the system and the workspace. */
export function readableIn({ readable, secret }: View): string[] {
  const isSecret = (path: string): boolean => secret.some((folder) => isWithin(folder, realpathSync(path)));
  return [...nodeInstallation(), ...readable].filter((path) => existsSync(path) && !isSecret(path));
}

export function mountsFor(view: View, readable: string[], pinned: PinnedMount[]): (string | Buffer)[] {
  return [
    ...systemMounts(),
    ...readable.flatMap((path) => ['--ro-bind', path, path]),
    ...masksFor(view.secret, ['/usr', ...readable]),
    ...workspaceMounts(view, pinned),
    ...Object.entries(view.extras).flatMap(([inside, outside]) => ['--ro-bind', outside, inside]),
    '--remount-ro',
    '/',
  ];
}
