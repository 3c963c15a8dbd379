import { isUtf8 } from 'node:buffer';
import { constants } from 'node:fs';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { FileChange, FileVersion } from '../run/results.ts';
import { count } from '../run/text.ts';
import type { Snapshots } from './snapshots.ts';

export const NEW_FILE_MODE = constants.S_IFREG | 0o644;

const LONGEST_DIFFED = 20_000_000;
const DIFF_PATIENCE_MS = 500;

/** A unified diff of one change. Each side goes through `mask`, which is also given the old content. */
export async function diffOf(
  snapshots: Snapshots,
  { path, before, after }: FileChange,
  mask = (bytes: Buffer, _old: Buffer): Buffer => bytes,
): Promise<string> {
  const [from, to] = [before ? `a/${path}` : '/dev/null', after ? `b/${path}` : '/dev/null'];
  const header = `--- ${from}\n+++ ${to}\n`;
  const sizeOf = async (version: FileVersion | null) => (version ? snapshots.sizeOf(version.hash) : 0);
  const [oldSize, nextSize] = [await sizeOf(before), await sizeOf(after)];
  const notShown = `${header}Not shown as text: ${count(oldSize, 'byte')} become ${count(nextSize, 'byte')}.\n`;
  if (Math.max(oldSize, nextSize) > LONGEST_DIFFED) return notShown;

  const contentOf = async (version: FileVersion | null) => (version ? snapshots.read(version.hash) : Buffer.alloc(0));
  const [was, is] = await Promise.all([contentOf(before), contentOf(after)]);
  const [old, next] = [mask(was, was), mask(is, was)];
  if (![old, next].every((bytes) => isUtf8(bytes) && !bytes.includes(0))) return notShown;
  const options = { timeout: DIFF_PATIENCE_MS, context: 3, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(from, to, old.toString(), next.toString(), undefined, undefined, options);
  // Where a minimal diff would take too long, every line is shown as replaced.
  const marked = (mark: string, bytes: Buffer): string =>
    bytes.length > 0 ? `${bytes.toString().replace(/^/gm, mark)}\n` : '';
  return patch ?? header + marked('-', old) + marked('+', next);
}
