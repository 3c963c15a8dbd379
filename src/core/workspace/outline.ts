import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { oneLine } from '../run/text.ts';
import { pinned } from './pinned.ts';

const MOST_ENTRIES = 150;
const MOST_AT_ROOT = 60;
const MOST_IN_FOLDER = 15;
const UNOPENED = new Set(['node_modules', 'logs', 'memory', 'uploads', 'scopes']);

/** A bounded list of what a folder holds, shallow entries first. It reads no more folders than it shows. */
export async function outline(root: string): Promise<string[]> {
  const lines: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    if (lines.length >= MOST_ENTRIES) break;
    const entries = await pinned(join(root, folder), (path) => readdir(path, { withFileTypes: true })).catch(() => []);
    const shown = entries.slice(0, folder ? MOST_IN_FOLDER : MOST_AT_ROOT);
    for (const entry of shown) {
      const path = folder + entry.name + (entry.isDirectory() ? '/' : '');
      lines.push(oneLine(path, 300));
      if (entry.isDirectory() && !entry.name.startsWith('.') && !UNOPENED.has(entry.name)) folders.push(path);
    }
    if (entries.length > shown.length) lines.push(`${oneLine(folder)}… and ${entries.length - shown.length} more`);
  }
  return lines.sort();
}
