import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { parseDocument } from 'yaml';
import type { z } from 'zod';
import { integerOf } from '../run/json.ts';
import { invalidFile, messageOf, type Problem, validate } from '../run/problem.ts';
import { ifMissing } from './paths.ts';
import { pinned } from './pinned.ts';
import type { Workspace } from './workspace.ts';

const LARGEST_DOCUMENT = 1_000_000;

/** Text as people save it, less its byte order mark and with plain line ends. `name` is for error messages. */
export function decodeDocument(bytes: Buffer, name: string): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw invalidFile(name, 'it is not UTF-8 text. Save it as UTF-8.');
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

/** Reads a file that a person wrote to steer Dogged. Returns undefined where there is none. */
export async function readDocument(absolute: string, name: string): Promise<string | undefined> {
  const stats = await stat(absolute).catch(ifMissing);
  if (!stats) return undefined;
  if (!stats.isFile()) throw invalidFile(name, 'it is not a regular file.');
  if (stats.size > LARGEST_DOCUMENT) throw invalidFile(name, 'it is larger than 1 MB.');
  return decodeDocument(await readFile(absolute), name);
}

/** `readDocument` for a path from `locate`. */
export function readPinnedDocument(absolute: string, name: string): Promise<string | undefined> {
  return pinned(absolute, (file) => readDocument(file, name)).catch(ifMissing);
}

export async function readFrom(workspace: Pick<Workspace, 'locate'>, path: string): Promise<string | undefined> {
  return readPinnedDocument((await workspace.locate(path)).absolute, path);
}

const CODE_FENCE = /^(```|~~~)/;

/** Settings that are copied from a page or a chat often come with the fence around them. */
function fenceLeftIn(name: string, lineIndex: number): Problem {
  return invalidFile(name, `line ${lineIndex + 1} is a Markdown code fence. Remove it, and the one that closes it.`);
}

export function parseYaml<Schema extends z.ZodType>(schema: Schema, text: string, name: string): z.output<Schema> {
  const document = parseDocument(text, { intAsBigInt: true });
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) {
    const fence = text.split('\n').findIndex((line) => CODE_FENCE.test(line));
    if (fence !== -1) throw fenceLeftIn(name, fence);
    const unseen = text.includes('\u00a0') ? ' It has no-break spaces, which YAML does not take for spaces.' : '';
    throw invalidFile(name, `${fault.message.split('\n')[0]?.replace(/:$/, '.')}${unseen}`);
  }
  let value: unknown;
  try {
    value = document.toJS({ reviver: (_, leaf) => (typeof leaf === 'bigint' ? integerOf(String(leaf)) : leaf) });
  } catch (error) {
    throw invalidFile(name, `${messageOf(error)}. Put quotes around a value that starts with "*".`);
  }
  return validate(schema, value ?? {}, name);
}

const DASHES = /^[ \t]*---[ \t]*$/;

/** Splits Markdown into settings and body. Settings that are not properly fenced are an error, never body text. */
export function parseFrontMatter<Schema extends z.ZodObject>(
  schema: Schema,
  text: string,
  name: string,
): { settings: z.output<Schema>; body: string } {
  const lines = text.split('\n');
  const opening = lines.findIndex((line) => line.trim() !== '');
  if (!DASHES.test(lines[opening] ?? '')) {
    const stray = new RegExp(`^[ \\t]*(${Object.keys(schema.shape).join('|')})[ \\t]*[:=]`, 'm').exec(text);
    if (stray && CODE_FENCE.test(lines[opening] ?? '')) throw fenceLeftIn(name, opening);
    if (stray) throw invalidFile(name, `${stray[1]}: settings must stand between two "---" lines at the very top.`);
    return { settings: validate(schema, {}, name), body: text.trim() };
  }
  // Indented dashes belong to a block of text within the settings.
  const closing = lines.findIndex((line, index) => index > opening && line.startsWith('-') && DASHES.test(line));
  if (closing === -1) throw invalidFile(name, 'the front matter has no closing "---" line.');
  // The blank lines keep the parser's line numbers true to the file.
  const yaml = '\n'.repeat(opening + 1) + lines.slice(opening + 1, closing).join('\n');
  const body = lines.slice(closing + 1).join('\n');
  return { settings: parseYaml(schema, yaml, name), body: body.trim() };
}
