import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Locks } from '../../core/journal/locks.ts';
import { RetryLater } from '../../core/run/lease.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import { RESERVED, STEERING } from '../../core/workspace/protection.ts';
import type { Snapshots } from '../../core/workspace/snapshots.ts';
import type { Bystanders } from './bystanders.ts';
import { accountsFor, type CommandEffects, examine, type FileIndex } from './command-effects.ts';
import { createFileIndexes } from './file-indexes.ts';
import { type SnapshotLimits, surveyFully } from './ground.ts';
import { createOutcomes } from './outcomes.ts';
import { patrol } from './patrol.ts';
import { clearPlaceholders, placePlaceholders } from './placeholders.ts';
import * as records from './records.ts';
import type { Ground, Survey } from './survey.ts';

const NOTHING: CommandEffects = { changes: [], refused: [] };

export interface Command {
  id: string;
  command: string;
  sandboxed: boolean;
  ground: Ground;
}

/** What a command starts from. */
export interface Footing {
  /** The command's own folder in the home. */
  folder: string;
  ground: Ground;
  found: Survey;
  placeholders: string[];
  /** The workspace is too large, so no snapshot was taken. */
  oversized: boolean;
  /** Aborts when a sandboxed command has made a protected path. */
  trespass: AbortSignal;
}

interface LedgerOptions {
  folder: string;
  snapshots: Snapshots;
  locks: Locks;
  bystanders: Bystanders;
  limits: SnapshotLimits;
}

export type Ledger = ReturnType<typeof createLedger>;

/** Accounts for what commands do to workspaces, whatever becomes of them or of the server. */
export function createLedger({ folder, snapshots, locks, bystanders, limits }: LedgerOptions) {
  const running = records.runningIn(folder);
  const fileIndexes = createFileIndexes(join(folder, 'index'), snapshots, limits);
  const outcomes = createOutcomes(join(folder, 'outcomes'));
  const ours = new Set<string>();

  const folderOf = (id: string): string => join(running, id);
  const placeholderList = (root: string): string => join(folder, 'placeholders', hashOf(root));
  const inTurn = <Result>(root: string, work: () => Promise<Result>) => locks.hold(`commands in ${root}`, work);

  async function othersIn(root: string, id: string): Promise<records.Pending[]> {
    return (await records.listPending(running)).filter((other) => other.root === root && other.id !== id);
  }

  /** Works out what a dead command did, and tells the others, so that they do not count it as theirs. */
  async function account(
    { id, command, sandboxed }: records.Pending,
    start: FileIndex,
    { deadBy, others }: { deadBy: number; others: records.Pending[] },
  ): Promise<CommandEffects> {
    const own = folderOf(id);
    const circumstances = { snapshots, sandboxed, deadBy, command, others, setAside: join(folder, 'set-aside', id) };
    const { changes, refused, guarded, ...end } = await examine(await records.amended(own, start), circumstances);
    const amendments = [
      ...changes.map(({ path, after }) => ({ path, version: after })),
      ...guarded.map((path) => ({ path, guarded: !sandboxed && accountsFor(command, path) })),
    ];
    for (const other of others) await records.amend(folderOf(other.id), amendments);
    if (changes.length + refused.length > 0) await outcomes.keep(id, { changes, refused });
    await fileIndexes.remember(own, start, end);
    return { changes, refused };
  }

  /** Ends a command's record. It is safe to repeat after a crash. */
  async function settle(
    id: string,
    { deadBy, fileIndex }: { deadBy: number; fileIndex?: FileIndex },
  ): Promise<CommandEffects> {
    const own = folderOf(id);
    const record = await records.readPending(own);
    if (!record) return (await outcomes.find(id)) ?? NOTHING;
    const { root } = record;
    const others = await othersIn(root, id);
    const start = fileIndex ?? (await records.readFileIndex(records.fileIndexPath(own)));
    const effects = (await outcomes.find(id)) ?? (start ? await account(record, start, { deadBy, others }) : NOTHING);
    if (others.length === 0) await clearPlaceholders(root, placeholderList(root));
    await rm(own, { recursive: true, force: true });
    return effects;
  }

  const isAlive = (pending: records.Pending): boolean => ours.has(pending.id) || records.runsElsewhere(pending);

  // A command dies with the process that runs it, so what changed after that process fell silent is someone else's.
  const settleOrphan = ({ id, root, pulse }: records.Pending): Promise<CommandEffects> =>
    inTurn(root, () => settle(id, { deadBy: pulse + 2 * records.PULSE_MS }));

  return {
    excessIn: fileIndexes.excessIn,

    /** Takes a snapshot, runs `work`, and finds what it changed. */
    async track<Result>(
      { id, command, sandboxed, ground: given }: Command,
      work: (footing: Footing) => Promise<Result>,
    ): Promise<[Result, CommandEffects]> {
      const { root, hidden } = given;
      const own = folderOf(id);
      const stopPulse = records.startPulse(own);
      const [over, trespass] = [new AbortController(), new AbortController()];
      const isExcused = async (): Promise<boolean> => (await othersIn(root, id)).some((other) => !other.sandboxed);
      let fileIndex: FileIndex | undefined;

      async function begin(): Promise<Footing> {
        await records.writeRecord(own, { id, root, command, sandboxed });
        bystanders.commands.set(own, given);
        const reserved = sandboxed ? [...STEERING, ...RESERVED, ...hidden] : [];
        const placeholders = await placePlaceholders(root, reserved, placeholderList(root));
        const { ground, found } = await surveyFully(given);
        fileIndex = await fileIndexes.take(own, ground, found);
        // A patrol that fails has been shut out, which stops the command too. After the command, that changes nothing.
        const stop = (): void => trespass.abort();
        if (sandboxed) patrol({ folder: own, fileIndex, isExcused }, over.signal).then(stop, stop);
        return { folder: own, ground, found, placeholders, oversized: fileIndex.oversized, trespass: trespass.signal };
      }

      const end = (): Promise<CommandEffects> => inTurn(root, () => settle(id, { deadBy: Infinity, fileIndex }));
      ours.add(id);
      try {
        const result = await inTurn(root, begin)
          .then(work)
          .finally(() => over.abort())
          .catch(async (error) => {
            await end();
            throw error;
          });
        return [result, await end()];
      } finally {
        stopPulse();
        bystanders.commands.delete(own);
        ours.delete(id);
      }
    },

    /** What a command changed before a crash cut it off. */
    async recover(id: string): Promise<CommandEffects> {
      const pending = await records.readPending(folderOf(id));
      if (pending && isAlive(pending)) throw new RetryLater('The command is still running.');
      return pending ? settleOrphan(pending) : settle(id, { deadBy: Infinity });
    },

    /** Clears up after commands whose process has died, without waiting for their runs to ask. */
    async sweep(): Promise<void> {
      const orphans = (await records.listPending(running)).filter((pending) => !isAlive(pending));
      await Promise.all(orphans.map(settleOrphan));
      await outcomes.dropOld();
    },
  };
}
