import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { appendFile, readdir, readFile, stat, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { FileVersion } from '../../core/run/results.ts';
import { writeAtomically } from '../../core/workspace/atomic.ts';
import { ifMissing, isWithin } from '../../core/workspace/paths.ts';
import type { FileIndex } from './command-effects.ts';

// Each command under way has a folder in the home, with all that is needed to account for it after a crash.

export const PULSE_MS = 1000;
const SILENT_MS = 10 * PULSE_MS;

export interface CommandRecord {
  id: string;
  root: string;
  command: string;
  sandboxed: boolean;
  host: string;
  pid: number;
}

export interface Pending extends CommandRecord {
  /** When its snapshot was complete, if it is. */
  since: number | undefined;
  /** The last sign of life from the process that runs it. */
  pulse: number;
}

/** What someone else has done to a path while a command runs: written it, or made or removed a protected one. */
export type Amendment = { path: string } & ({ version: FileVersion | null } | { guarded: boolean });

export const runningIn = (folder: string): string => join(folder, 'running');
const recordFile = (folder: string): string => join(folder, 'record.json');
export const fileIndexPath = (folder: string): string => join(folder, 'baseline.json');
const amendmentsFile = (folder: string): string => join(folder, 'amendments.jsonl');

export async function readJson<Value>(file: string): Promise<Value | undefined> {
  const text = await readFile(file, 'utf8').catch(ifMissing);
  return text === undefined ? undefined : JSON.parse(text);
}

export function writeRecord(folder: string, command: Omit<CommandRecord, 'host' | 'pid'>): Promise<void> {
  return writeAtomically(recordFile(folder), JSON.stringify({ ...command, host: hostname(), pid: process.pid }));
}

/** Keeps touching a command's record, as a sign of life for other processes. Returns the way to stop. */
export function startPulse(folder: string): () => void {
  const timer = setInterval(() => utimes(recordFile(folder), new Date(), new Date()).catch(() => {}), PULSE_MS);
  return () => clearInterval(timer);
}

export async function readPending(folder: string): Promise<Pending | undefined> {
  const record = await readJson<CommandRecord>(recordFile(folder));
  const stats = await stat(recordFile(folder)).catch(ifMissing);
  const fileIndex = await stat(fileIndexPath(folder)).catch(ifMissing);
  return record && stats && { ...record, since: fileIndex?.mtimeMs, pulse: stats.mtimeMs };
}

export async function listPending(parent: string): Promise<Pending[]> {
  const ids = (await readdir(parent).catch(ifMissing)) ?? [];
  return (await Promise.all(ids.map((id) => readPending(join(parent, id))))).flatMap((pending) => pending ?? []);
}

export function runsElsewhere({ host, pid, pulse }: Pending): boolean {
  if (Date.now() - pulse > SILENT_MS) return false;
  if (host !== hostname()) return true;
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

export function writeFileIndex(folder: string, fileIndex: FileIndex): Promise<void> {
  return writeAtomically(fileIndexPath(folder), JSON.stringify({ ...fileIndex, tree: [...fileIndex.tree] }));
}

export async function readFileIndex(file: string): Promise<FileIndex | undefined> {
  const stored = await readJson<FileIndex>(file);
  return stored && { ...stored, tree: new Map(stored.tree) };
}

/** Tells whether the snapshot of a command under way may rely on a content. One that is still being taken may on any. */
export function heldByCommands(folder: string): (hash: string) => boolean {
  const running = runningIn(folder);
  const hashesIn = new LRUCache<string, Set<string>>({
    max: 100,
    ttl: SILENT_MS,
    ttlAutopurge: true,
    memoMethod: (file) => new Set(readFileSync(file, 'utf8').match(/[0-9a-f]{64}/g)),
  });
  const holds = (own: string, hash: string): boolean =>
    existsSync(fileIndexPath(own)) ? hashesIn.memo(fileIndexPath(own)).has(hash) : existsSync(recordFile(own));
  return (hash) => existsSync(running) && readdirSync(running).some((id) => holds(join(running, id), hash));
}

export async function amend(folder: string, amendments: Amendment[]): Promise<void> {
  await appendFile(amendmentsFile(folder), `${JSON.stringify(amendments)}\n`).catch(ifMissing);
}

/** The file index as if the others had done their work first, so that none of it counts as the command's. */
export async function amended(folder: string, fileIndex: FileIndex): Promise<FileIndex> {
  const lines = (await readFile(amendmentsFile(folder), 'utf8').catch(ifMissing))?.split('\n').slice(0, -1);
  if (!lines) return fileIndex;
  const [tree, guarded] = [new Map(fileIndex.tree), new Set(fileIndex.guarded)];
  for (const amendment of lines.flatMap((line): Amendment[] => JSON.parse(line))) {
    const { path } = amendment;
    if ('version' in amendment) {
      if (amendment.version) tree.set(path, amendment.version);
      else tree.delete(path);
    } else if (amendment.guarded) guarded.add(path);
    else for (const inside of [...guarded].filter((other) => isWithin(path, other))) guarded.delete(inside);
  }
  return { ...fileIndex, tree, guarded: [...guarded] };
}
