import { randomBytes } from 'node:crypto';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pinnedName } from './pinned.ts';

export const TEMPORARY_PREFIX = '.dogged-tmp-';

export async function flush(path: string | Buffer): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}

/** Has `create` make a file beside `target`, then renames it into place. Readers see the old file or the new. */
export async function replaceAtomically(target: string, create: (temporary: string) => Promise<void>): Promise<void> {
  const folder = dirname(target);
  const temporary = join(folder, TEMPORARY_PREFIX + randomBytes(6).toString('hex'));
  await mkdir(folder, { recursive: true });
  try {
    await create(temporary);
    await rename(temporary, target);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  await flush(folder);
}

/** Once this returns, the content is on the disk. */
export function writeAtomically(target: string, content: string | Buffer, mode?: number): Promise<void> {
  return replaceAtomically(target, async (temporary) => {
    const handle = await open(temporary, 'wx', mode);
    try {
      await handle.writeFile(content);
      await handle.sync();
    } finally {
      await handle.close();
    }
  });
}

/** `writeAtomically` for a path from `locate`. */
export function writePinned(absolute: string, content: string | Buffer): Promise<void> {
  return pinnedName(absolute, (target) => writeAtomically(target, content), { make: true });
}
