import { lstat, mkdir, readFile, rm, rmdir, writeFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { ifExists } from '../../core/run/problem.ts';
import { writeAtomically } from '../../core/workspace/atomic.ts';
import { ifMissing } from '../../core/workspace/paths.ts';

// Only what exists can be mounted read-only. So while commands run, an empty file or folder stands in for each
// missing path that Dogged itself reads. The list of them is on the disk before they are, so a crash loses none.

async function listed(listFile: string): Promise<string[]> {
  return JSON.parse((await readFile(listFile, 'utf8').catch(ifMissing)) ?? '[]');
}

/** Makes those of `names` that are missing, and returns all the placeholders that now stand. */
export async function placePlaceholders(root: string, names: string[], listFile: string): Promise<string[]> {
  const present = await Promise.all(names.map((name) => lstat(join(root, name)).catch(ifMissing)));
  const missing = names.filter((_, index) => !present[index]);
  const all = [...new Set([...(await listed(listFile)), ...missing])];
  if (missing.length > 0) await writeAtomically(listFile, JSON.stringify(all));
  for (const name of missing) {
    if (extname(name)) await writeFile(join(root, name), '', { flag: 'wx' }).catch(ifExists);
    else await mkdir(join(root, name), { recursive: true });
  }
  return all;
}

/** One that has been filled meanwhile is someone's work, and stays. */
export async function clearPlaceholders(root: string, listFile: string): Promise<void> {
  for (const name of await listed(listFile)) {
    const stats = await lstat(join(root, name)).catch(ifMissing);
    if (stats?.isDirectory()) await rmdir(join(root, name)).catch(() => {});
    else if (stats?.size === 0) await rm(join(root, name));
  }
  await rm(listFile, { force: true });
}
