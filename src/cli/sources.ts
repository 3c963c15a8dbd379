import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf, Problem } from '../core/run/problem.ts';

/** A file's bytes, or for "-" those of standard input. */
export function readBytes(path: string): Promise<Buffer> {
  if (path === '-') return buffer(process.stdin);
  return readFile(path).catch((error) => {
    throw new Problem('bad_file', `${path} cannot be read: ${messageOf(error)}`);
  });
}

export async function readText(path: string): Promise<string> {
  const bytes = await readBytes(path);
  if (isUtf8(bytes)) return new TextDecoder().decode(bytes);
  throw new Problem('bad_file', `${path === '-' ? 'Standard input' : path} is not UTF-8 text. Save it as UTF-8.`);
}
