// The processes of one store must share one home and one workspace. Paths prove nothing across machines, so a joining
// process briefly puts a file in each folder, and asks the running processes whether they see it.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rm, stat, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { StoreUnavailable } from '../core/journal/errors.ts';
import type { Store } from '../core/journal/index.ts';
import type { Database } from '../core/journal/schema.ts';
import { Problem } from '../core/run/problem.ts';
import { TEMPORARY_PREFIX } from '../core/workspace/atomic.ts';
import type { Folders } from './defaults.ts';
import { repeat } from './repeat.ts';

/** One row, through which the processes of a store make sure that they have one home and one workspace. */
interface FoldersRecord {
  /** Goes up whenever the store is taken over with other folders. */
  generation: number;
  /** The folders as the first process of this generation saw them. */
  fingerprint: string | null;
  /** The name of a file that a joining process has put in each of its folders. */
  challenge: string | null;
  /** JSON: the folders in which a running process did not find that file. */
  answer: string | null;
  /** 1 once an API has served the store. */
  served: number;
}

type FoldersQueries = ReturnType<typeof foldersIn>;

export function foldersIn(database: Database) {
  const db = database.withTables<{ folders: FoldersRecord }>();
  return {
    read: (): Promise<FoldersRecord> => db.selectFrom('folders').selectAll().executeTakeFirstOrThrow(),
    write: (changes: Partial<FoldersRecord>): Promise<unknown> => db.updateTable('folders').set(changes).execute(),
    answer: (challenge: string, answer: string): Promise<unknown> =>
      db.updateTable('folders').set({ answer }).where('challenge', '=', challenge).execute(),
  };
}

const LOOK_EVERY_MS = 1000;
const POLL_MS = 200;
const ANSWER_PATIENCE_MS = 5000;
const API_PATIENCE_MS = 15_000;

/** Equal fingerprints prove that folders are the same. Unequal ones prove nothing across machines or containers. */
async function fingerprintOf({ home, workspace }: Folders): Promise<string> {
  const folders = await Promise.all([home, workspace].map((path) => stat(path, { bigint: true })));
  return [hostname(), ...folders.flatMap(({ dev, ino, birthtimeNs }) => [dev, ino, birthtimeNs])].join(' ');
}

/** Polls the record until `isReady` holds or the time is up, and returns the last one read. */
async function awaitRecord(
  record: FoldersQueries,
  isReady: (found: FoldersRecord) => unknown,
  patienceMs: number,
): Promise<FoldersRecord> {
  for (let waitedMs = 0; ; waitedMs += POLL_MS) {
    const found = await record.read();
    if (isReady(found) || waitedMs >= patienceMs) return found;
    await sleep(POLL_MS);
  }
}

/** Returns whether any other process is running. Throws if that process has different folders. */
async function challengeOthers(record: FoldersQueries, folders: Folders): Promise<boolean> {
  const challenge = TEMPORARY_PREFIX + randomUUID();
  const names = ['home', 'workspace'] as const;
  const fileIn = (name: keyof Folders): string => join(folders[name], challenge);
  try {
    // A folder that is read-only or full cannot be checked, and no run can leave a file in it either.
    await Promise.allSettled(names.map((name) => writeFile(fileIn(name), '')));
    await record.write({ challenge, answer: null });
    const { answer } = await awaitRecord(record, (found) => found.answer, ANSWER_PATIENCE_MS);
    await record.write({ challenge: null, answer: null });
    const theirs: Partial<Folders> = JSON.parse(answer ?? '{}');
    const other = names.find((name) => theirs[name] && existsSync(fileIn(name)));
    if (!other) return answer !== null;
    throw new Problem(
      `other_${other}`,
      `The ${other} (${folders[other]}) is not the folder that this store's other processes use, which is ${theirs[other]} to them.`,
      { hint: `Give every process the same --${other}, on a shared volume. To move it, stop them all first.` },
    );
  } finally {
    await Promise.allSettled(names.map((name) => rm(fileIn(name))));
  }
}

/**
 * Refuses to start with other folders than the store's running processes have, and then answers later joiners. If this
 * process was admitted only because the others were stalled, `refused` rejects once they are back.
 */
export async function joinFolders(
  { db, locks }: Pick<Store, 'db' | 'locks'>,
  folders: Folders,
  log: Logger,
): Promise<{ refused: Promise<never>; stop(): Promise<void> }> {
  const record = foldersIn(db);
  const fingerprint = await fingerprintOf(folders);

  async function admit(): Promise<Pick<FoldersRecord, 'generation' | 'fingerprint'>> {
    const known = await record.read();
    if (known.fingerprint === fingerprint) return known;
    return locks.hold('joining', async () => {
      const found = await record.read();
      if (found.fingerprint === fingerprint) return found;
      if (found.fingerprint && (await challengeOthers(record, folders))) return found;
      const next = { generation: found.generation + 1, fingerprint };
      await record.write(next);
      return next;
    });
  }
  let own = await admit();

  async function look(): Promise<void> {
    const { generation, challenge, answer } = await record.read();
    // Of two generations that run at once, the older one stays.
    if (generation > own.generation) await record.write({ generation: own.generation, fingerprint: own.fingerprint });
    if (generation < own.generation) own = await admit();
    else if (challenge && !answer) {
      const without = Object.entries(folders).filter(([, path]) => !existsSync(join(path, challenge)));
      await record.answer(challenge, JSON.stringify(Object.fromEntries(without)));
    }
  }

  let refuse: (problem: Problem) => void;
  const refused = new Promise<never>((_, reject) => (refuse = reject));
  // It may reject while the server is still starting, before anyone listens.
  refused.catch(() => {});
  const { stop } = repeat(log, 'Answering new processes', LOOK_EVERY_MS, () =>
    look().catch((error) => {
      if (error instanceof Problem) refuse(error);
      else if (!(error instanceof StoreUnavailable)) throw error;
    }),
  );
  return { refused, stop };
}

export async function markServed({ db }: Pick<Store, 'db'>): Promise<void> {
  const record = foldersIn(db);
  if (!(await record.read()).served) await record.write({ served: 1 });
}

/** A SQLite store is in the home, so a worker with a home of its own has a store that no goal will ever reach. */
export async function assertServed({ db }: Pick<Store, 'db'>, home: string): Promise<void> {
  if ((await awaitRecord(foldersIn(db), ({ served }) => served, API_PATIENCE_MS)).served) return;
  throw new Problem('other_home', `No API has served the SQLite store in the home ${home}.`, {
    hint: 'Give the worker the --home of `dogged serve --no-worker`, or its DATABASE_URL.',
  });
}
