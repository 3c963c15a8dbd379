import { closeSync, constants, fstatSync, mkdirSync, openSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ifExists } from '../run/problem.ts';

// `locate` gives a path that has no link on its way. But a command of another run can swap a link in a moment later,
// and so lead Dogged out of the workspace. What is pinned is held open, and stays the same whatever becomes of its name.

/** Linux's flag for a descriptor that only stands for a file. Node.js has no name for it. */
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
  // Elsewhere there is no sandbox, so no command runs unasked.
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

/** Pins the folder alone, for work on the name itself, such as to create, rename or remove it. It may be a link's. */
export function pinnedName<Result>(absolute: string, work: Work<Result>, pinning?: Pinning): Promise<Result> {
  return pinned(dirname(absolute), (folder) => work(join(folder, basename(absolute))), pinning);
}
