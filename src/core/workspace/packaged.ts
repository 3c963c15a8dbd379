import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PACKAGE_ROOT = fileURLToPath(new URL('../../..', import.meta.url));

export function packaged(...segments: string[]): string {
  return join(PACKAGE_ROOT, ...segments);
}

/** A built-in prompt: `prompts/NAME.md`. */
export function builtInPrompt(name: string): string {
  return readFileSync(packaged('prompts', `${name}.md`), 'utf8').trim();
}

export const VERSION: string = JSON.parse(readFileSync(packaged('package.json'), 'utf8')).version;
