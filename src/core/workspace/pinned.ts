import { closeSync, constants, fstatSync, mkdirSync, openSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ifExists } from '../run/problem.ts';

// Closes a check-then-use race: after `locate`, another run's command could swap in a link that leads out of the
// workspace. A pinned file or folder is held open by descriptor, so it stays the same whatever happens to its name.

/** Linux's flag for a descriptor that refers to a file without opening it for I/O. Node.js has no constant for it. */
const O_PATH = 0o10000000;

interface Pinning {
  /** Whether to make the folders that are missing. */
  make?: boolean;
}

const pathOf = (descriptor: number): string => `/proc/self/fd/${descriptor}`;

function makeFolder(path: Buffer): void {
  try {
    mkdirSync(path);
  } catch (error) {
    ifExists(error);
  }
}

/** Opens a real path one name at a time. Where it meets a link, the path counts as missing. Linux only. */
export function pin(absolute: string | Buffer, { make }: Pinning = {}): number {
  let held = openSync('/', O_PATH);
  try {
    for (const name of Buffer.from(absolute).toString('latin1').split('/').filter(Boolean)) {
      const [folder, path] = [held, Buffer.from(`${pathOf(held)}/${name}`, 'latin1')];
      if (make) makeFolder(path);
      held = openSync(path, O_PATH | constants.O_NOFOLLOW);
      closeSync(folder);
    }
    if (!fstatSync(held).isSymbolicLink()) return held;
    throw Object.assign(new Error(`${absolute.toString()} has been replaced by a link.`), { code: 'ENOTDIR' });
  } catch (error) {
    closeSync(held);
    throw error;
  }
}

type Work<Result, Path = string> = (path: Path | string) => Result | Promise<Result>;

/** Gives `work` a path that leads to exactly this file or folder, for as long as it runs. */
export async function pinned<Result, Path extends string | Buffer = string>(
  absolute: Path,
  work: Work<Result, Path>,
  pinning?: Pinning,
): Promise<Result> {
  // Other systems have no sandbox, so no command runs there without approval.
  if (process.platform !== 'linux') {
    if (pinning?.make) mkdirSync(absolute, { recursive: true });
    return work(absolute);
  }
  let descriptor: number | undefined;
  try {
    descriptor = pin(absolute, pinning);
    return await work(pathOf(descriptor));
  } catch (error) {
    const fault = error as NodeJS.ErrnoException;
    const standIn =
      descriptor === undefined ? /\/proc\/self\/fd\/.*(?=')/s : RegExp(`${pathOf(descriptor)}(?=[/'])`, 'g');
    if (fault.syscall) fault.message = fault.message.replace(standIn, () => absolute.toString());
    throw fault;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Pins only the parent folder, to create, rename or remove the name itself, which may be a link. */
export function pinnedName<Result>(absolute: string, work: Work<Result>, pinning?: Pinning): Promise<Result> {
  return pinned(dirname(absolute), (folder) => work(join(folder, basename(absolute))), pinning);
}
