import { join } from 'node:path';
import { chunksOf } from './chunks.ts';
import { pacer } from './pacer.ts';
import { envFileOf } from './paths.ts';
import { pinned } from './pinned.ts';
import { KEY_MARK } from './private-keys.ts';
import { ripgrep, type Site } from './ripgrep.ts';
import { isSecretFile, utf16Order } from './secrets.ts';

/** Why a file cannot simply be searched. A `secret` one may hold secrets; one that is `encoded` is not in UTF-8. */
export type Obstacle = 'secret' | 'binary' | 'encoded' | 'unreadable';

/** A NUL, or a byte that UTF-8 does not have in that place. */
const NOT_UTF8 = String.raw`(?-u)[\x00\xC0\xC1\xF5-\xFF]|[\xC2-\xF4]([^\x80-\xBF]|$)|(^|[\x01-\x7F])[\x80-\xBF]`;

/** Classifies a file that matched `KEY_MARK` or `NOT_UTF8`. */
async function obstacleIn(file: string, signal?: AbortSignal): Promise<Obstacle> {
  let [tail, hasKey] = ['', false];
  for await (const chunk of chunksOf(file, signal)) {
    const text = tail + chunk.toString('latin1');
    // ripgrep decodes UTF-16 that has a byte order mark, so such a file can only have matched `KEY_MARK`.
    if (!tail && utf16Order(chunk) && !text.slice(0, 2).includes('\0')) return 'secret';
    if (chunk.includes(0)) return 'binary';
    hasKey ||= KEY_MARK.test(text);
    tail = text.slice(-100);
  }
  return hasKey ? 'secret' : 'encoded';
}

/** Finds the files that cannot simply be searched. It never sees the pattern, so the pattern cannot probe them. */
export async function survey(site: Site, globs: string[]): Promise<Map<string, Obstacle>> {
  const obstacles = new Map<string, Obstacle>();
  const doubtful: string[] = [];
  const envFile = envFileOf(site.root);
  const marks = [KEY_MARK.source, NOT_UTF8].map((mark) => `--regexp=${mark}`);
  await ripgrep(site, [...globs, '--text', '--count', '--include-zero', '--max-count=1', ...marks], (path, found) => {
    if (found !== '0') doubtful.push(path);
    if (path === envFile || isSecretFile([path])) obstacles.set(path, 'secret');
    return true;
  });
  const pace = pacer();
  for (const path of doubtful) {
    const inspecting = pinned(join(site.root, path), (file) => obstacleIn(file, site.signal));
    const obstacle = await inspecting.catch((): Obstacle => 'unreadable');
    if (obstacle !== 'encoded' || !obstacles.has(path)) obstacles.set(path, obstacle);
    if (pace.due()) await pace.rest();
  }
  return obstacles;
}
