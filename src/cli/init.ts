import { constants } from 'node:fs';
import { copyFile, mkdir, readdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { codeOf, messageOf, notFound, Problem } from '../domain/problem.ts';
import { packaged } from '../workspace/packaged.ts';
import { paint, plain } from './terminal.ts';

/** Returns whether the file was copied. Whatever is already there stays, a link included. */
async function copyIfAbsent(from: string, to: string): Promise<boolean> {
  try {
    await mkdir(dirname(to), { recursive: true });
  } catch (error) {
    throw new Problem('bad_folder', `${dirname(to)} cannot be made: ${messageOf(error)}`);
  }
  return copyFile(from, to, constants.COPYFILE_EXCL).then(
    () => true,
    (error) => (codeOf(error) === 'EEXIST' ? false : Promise.reject(new Problem('bad_folder', messageOf(error)))),
  );
}

export async function init(example: string, { workspace }: { workspace: string }): Promise<void> {
  const examples = await readdir(packaged('examples')).catch((): string[] => []);
  if (!examples.includes(example)) throw notFound('example', example, `The examples are: ${examples.join(', ')}.`);
  const source = packaged('examples', example);
  for (const entry of await readdir(source, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const from = join(entry.parentPath, entry.name);
    const to = join(workspace, relative(source, from));
    console.log((await copyIfAbsent(from, to)) ? `created  ${plain(to)}` : paint('yellow', `kept     ${to}`));
  }
}
