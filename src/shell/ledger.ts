import { readdir, rename, rm, stat, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { RetryLater } from '../domain/lease.ts';
import type { Locks } from '../store/locks.ts';
import { replaceAtomically, writeAtomically } from '../workspace/atomic.ts';
import { hashOf } from '../workspace/hashes.ts';
import { ifMissing } from '../workspace/paths.ts';
import { RESERVED, STEERING } from '../workspace/protection.ts';
import type { Snapshots } from '../workspace/snapshots.ts';
import { type Aftermath, accountsFor, type Baseline, examine } from './aftermath.ts';
import type { Bystanders } from './bystanders.ts';
import { excessIn, excessOf, surveyFully } from './ground.ts';
import { patrol } from './patrol.ts';
import { clearPlaceholders, placePlaceholders } from './placeholders.ts';
import * as records from './records.ts';
import type { ShellSettings } from './settings.ts';
import { type Ground, guardedIn, type Survey } from './survey.ts';
import { keepTree, stillKept } from './tree.ts';

const OUTCOME_KEPT_MS = 7 * 86_400_000;
/** Below this, reading every file again after a restart is quick enough. */
const WORTH_AN_INDEX = 1000;
const FIT_TRUSTED_MS = 60_000;
const NOTHING: Aftermath = { changes: [], refused: [] };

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

/** Accounts for what commands do to workspaces, whatever becomes of them or of the server. */
export interface Ledger {
  /** Why a workspace is too large for a snapshot, if it is. One that a command has just found to fit is not walked again. */
  excessIn(ground: Ground): Promise<string | undefined>;
  /** Takes a snapshot, runs `work`, and finds what it changed. */
  track<Result>(command: Command, work: (footing: Footing) => Promise<Result>): Promise<[Result, Aftermath]>;
  /** What a command changed before a crash cut it off. */
  recover(id: string): Promise<Aftermath>;
  /** Clears up after commands whose process has died, without waiting for their runs to ask. */
  sweep(): Promise<void>;
}

interface LedgerOptions {
  folder: string;
  snapshots: Snapshots;
  locks: Locks;
  bystanders: Bystanders;
  limits: ShellSettings['snapshot'];
}

export function createLedger({ folder, snapshots, locks, bystanders, limits }: LedgerOptions): Ledger {
  const [running, outcomes] = [records.runningIn(folder), join(folder, 'outcomes')];
  const folderOf = (id: string): string => join(running, id);
  const fileFor = (kind: 'index' | 'placeholders', root: string): string => join(folder, kind, hashOf(root));
  const inTurn = <Result>(root: string, work: () => Promise<Result>) => locks.hold(`commands in ${root}`, work);
  const trees = new LRUCache<string, Pick<Baseline, 'tree' | 'at'>>({
    maxSize: 500_000,
    sizeCalculation: ({ tree }) => tree.size + 100,
  });
  const fitting = new LRUCache<string, boolean>({ max: 10_000, ttl: FIT_TRUSTED_MS });
  const ours = new Set<string>();

  async function othersIn(root: string, id: string): Promise<records.Pending[]> {
    return (await records.listPending(running)).filter((other) => other.root === root && other.id !== id);
  }

  async function keepBaseline(own: string, ground: Ground, found: Survey): Promise<Baseline> {
    const { root } = ground;
    const known = stillKept(snapshots, trees.get(root) ?? (await records.readBaseline(fileFor('index', root))));
    const oversized = excessOf(found, limits) !== undefined;
    const tree = oversized ? new Map() : await keepTree(snapshots, root, found, known);
    const opaque = found.opaque.map((path) => path.toString('latin1'));
    const baseline = { at: found.at, ground, tree, guarded: guardedIn(ground, found), opaque, oversized };
    await records.writeBaseline(own, baseline);
    return baseline;
  }

  /** Ends a command's record. Its outcome is kept for a while, since the run may yet crash before it has journalled it. */
  async function settle(id: string, { deadBy, baseline }: { deadBy: number; baseline?: Baseline }): Promise<Aftermath> {
    const own = folderOf(id);
    const record = await records.readPending(own);
    if (!record) return (await records.readJson<Aftermath>(join(outcomes, id))) ?? NOTHING;
    const { root, sandboxed, command } = record;
    const others = await othersIn(root, id);
    const start = baseline ?? (await records.readBaseline(records.baselineFile(own)));

    let aftermath = await records.readJson<Aftermath>(join(outcomes, id));
    if (start && !aftermath) {
      const circumstances = { snapshots, sandboxed, deadBy, command, others, setAside: join(folder, 'set-aside', id) };
      const { changes, refused, found, tree, guarded } = await examine(
        await records.amended(own, start),
        circumstances,
      );
      fitting.set(root, !excessOf(found, limits));
      aftermath = { changes, refused };
      const amendments = [
        ...changes.map(({ path, after }) => ({ path, version: after })),
        ...guarded.map((path) => ({ path, guarded: !sandboxed && accountsFor(command, path) })),
      ];
      for (const other of others) await records.amend(folderOf(other.id), amendments);
      if (changes.length + refused.length > 0) await writeAtomically(join(outcomes, id), JSON.stringify(aftermath));
      trees.set(root, { tree, at: start.at });
      if (tree.size >= WORTH_AN_INDEX) {
        await replaceAtomically(fileFor('index', root), (index) => rename(records.baselineFile(own), index));
      }
    }
    if (others.length === 0) await clearPlaceholders(root, fileFor('placeholders', root));
    await rm(own, { recursive: true, force: true });
    return aftermath ?? NOTHING;
  }

  const isAlive = (pending: records.Pending): boolean => ours.has(pending.id) || records.runsElsewhere(pending);

  // A command dies with the process that runs it, so what changed after that process fell silent is someone else's.
  const settleOrphan = ({ id, root, pulse }: records.Pending): Promise<Aftermath> =>
    inTurn(root, () => settle(id, { deadBy: pulse + 2 * records.PULSE_MS }));

  return {
    excessIn: async (ground) => (fitting.get(ground.root) ? undefined : excessIn(ground, limits)),

    async track({ id, command, sandboxed, ground: given }, work) {
      const { root, hidden } = given;
      const own = folderOf(id);
      const beat = (): unknown => utimes(records.recordFile(own), new Date(), new Date()).catch(() => {});
      const pulse = setInterval(beat, records.PULSE_MS);
      const [over, trespass] = [new AbortController(), new AbortController()];
      const isExcused = async (): Promise<boolean> => (await othersIn(root, id)).some((other) => !other.sandboxed);
      let baseline: Baseline | undefined;

      async function begin(): Promise<Footing> {
        const record = { id, root, command, sandboxed, host: hostname(), pid: process.pid };
        await writeAtomically(records.recordFile(own), JSON.stringify(record));
        bystanders.commands.set(own, given);
        const reserved = sandboxed ? [...STEERING, ...RESERVED, ...hidden] : [];
        const placeholders = await placePlaceholders(root, reserved, fileFor('placeholders', root));
        const { ground, found } = await surveyFully(given);
        baseline = await keepBaseline(own, ground, found);
        // A patrol that fails has been shut out, which stops the command too. After the command, that changes nothing.
        const stop = (): void => trespass.abort();
        if (sandboxed) patrol({ folder: own, baseline, isExcused }, over.signal).then(stop, stop);
        return { folder: own, ground, found, placeholders, oversized: baseline.oversized, trespass: trespass.signal };
      }

      const end = (): Promise<Aftermath> => inTurn(root, () => settle(id, { deadBy: Infinity, baseline }));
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
        clearInterval(pulse);
        bystanders.commands.delete(own);
        ours.delete(id);
      }
    },

    async recover(id) {
      const pending = await records.readPending(folderOf(id));
      if (pending && isAlive(pending)) throw new RetryLater('The command is still running.');
      return pending ? settleOrphan(pending) : settle(id, { deadBy: Infinity });
    },

    async sweep() {
      const orphans = (await records.listPending(running)).filter((pending) => !isAlive(pending));
      await Promise.all(orphans.map(settleOrphan));
      for (const id of (await readdir(outcomes).catch(ifMissing)) ?? []) {
        const { mtimeMs } = await stat(join(outcomes, id));
        if (Date.now() - mtimeMs > OUTCOME_KEPT_MS) await rm(join(outcomes, id), { force: true });
      }
    },
  };
}
