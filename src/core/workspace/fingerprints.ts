import { readdirSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { canonicalJson } from '../run/json.ts';
import { hashOf } from './hashes.ts';
import { builtInPrompt, packaged } from './packaged.ts';
import { listSkills, skillEntries } from './skills.ts';
import type { Workspace } from './workspace.ts';

/** A short hash of a value, whatever the order of its keys. */
export function fingerprintOf(value: unknown): string {
  return hashOf(canonicalJson(value)).slice(0, 12);
}

/** Carriage returns are dropped, so that a checkout with CRLF line ends has the same fingerprint. */
export const PROMPTS_FINGERPRINT = fingerprintOf(
  readdirSync(packaged('prompts'))
    .filter((file) => file.endsWith('.md'))
    .sort()
    .map((file) => builtInPrompt(file.slice(0, -'.md'.length)).replaceAll('\r', '')),
);

const known = new WeakMap<Workspace, { paths: string[]; times: number[]; fingerprint: string }>();

/** File times are coarse, so a change this recent could be followed by another with the same time. */
const SETTLED_MS = 2000;

/** When each path last changed, or 0 where it cannot be looked at. */
function timesOf({ root }: Workspace, paths: string[]): Promise<number[]> {
  return Promise.all(paths.map(async (path) => (await stat(join(root, path)).catch(() => undefined))?.ctimeMs ?? 0));
}

/** Every run asks for it, so the skills are read again only when one of their files or folders has changed. */
export async function skillsFingerprint(workspace: Workspace): Promise<string> {
  const last = known.get(workspace);
  if (last && isDeepStrictEqual(last.times, await timesOf(workspace, last.paths))) return last.fingerprint;
  const began = Date.now();
  const entries = await skillEntries(workspace);
  const skills = await listSkills(workspace, entries);
  const paths = ['skills', ...entries.map((entry) => `skills/${entry}`), ...skills.map(({ path }) => path)];
  const fingerprint = fingerprintOf(skills.filter(({ error }) => !error).map(({ name, source }) => [name, source]));
  const times = await timesOf(workspace, paths);
  if (times.every((time) => time < began - SETTLED_MS)) known.set(workspace, { paths, times, fingerprint });
  return fingerprint;
}
