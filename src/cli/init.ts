import { constants, existsSync, readdirSync } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { codeOf, messageOf, notFound, Problem } from '../core/run/problem.ts';
import { packaged } from '../core/workspace/packaged.ts';
import type { Folders } from '../server/defaults.ts';
import { paint, plain } from './terminal.ts';

const SETTINGS = 'dogged.yaml';

export function listExamples(): string[] {
  const entries = readdirSync(packaged('examples'), { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
}

/** Returns whether the file was copied. Whatever is already there stays, a link included. */
async function copyIfAbsent(from: string, to: string, folderMode?: number): Promise<boolean> {
  const fail = (error: unknown): never => {
    throw new Problem('bad_folder', `${to} cannot be written: ${messageOf(error)}`);
  };
  await mkdir(dirname(to), { recursive: true, mode: folderMode }).catch(fail);
  const copied = await copyFile(from, to, constants.COPYFILE_EXCL).then(
    () => true,
    (error) => (codeOf(error) === 'EEXIST' ? false : fail(error)),
  );
  console.log(copied ? `created  ${plain(to)}` : paint('yellow', `kept     ${to}`));
  return copied;
}

export async function init(example: string, { workspace, home }: Folders): Promise<void> {
  const examples = listExamples();
  if (!examples.includes(example)) throw notFound('example', example, `The examples are: ${examples.join(', ')}.`);
  const source = packaged('examples', example);
  const files = readdirSync(source, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  for (const path of files.map((file) => relative(source, join(file.parentPath, file.name))).sort())
    await copyIfAbsent(join(source, path), join(workspace, path));

  // Settings count only in the home. An example that is a program of its own has a home of its own.
  const needsSettings = existsSync(join(source, SETTINGS)) && !existsSync(join(source, 'package.json'));
  if (needsSettings && !(await copyIfAbsent(join(source, SETTINGS), join(home, SETTINGS), 0o700)))
    console.log(paint('yellow', `\nSee that ${join(home, SETTINGS)} has what ${join(workspace, SETTINGS)} has.`));
  console.log(plain(`\nNext: read ${join(workspace, 'README.md')}.`));
}
