import { setTimeout as sleep } from 'node:timers/promises';
import type { FileIndex } from './command-effects.ts';
import { amended } from './records.ts';
import { guardedIn, survey } from './survey.ts';

const LEAST_WAIT_MS = 1000;
/** A large workspace is looked at less often, so that patrols take a twentieth of the server's time at most. */
const WAIT_PER_MS = 20;
/** Time for Dogged to tell of a protected path that it has just written itself. */
const WORD_MS = 100;

interface Beat {
  /** The command's folder in the home. */
  folder: string;
  fileIndex: FileIndex;
  /** Whether an approved command is at work there, which may make protected paths. */
  isExcused(): Promise<boolean>;
}

/**
 * No mount can keep a command from making `.git` or `.envrc` in some new folder, and while it runs they cannot safely
 * be taken back. So this watches for them, and resolves once one has appeared, for the command to be stopped.
 */
export async function patrol({ folder, fileIndex, isExcused }: Beat, signal: AbortSignal): Promise<void> {
  for (let waitMs = LEAST_WAIT_MS; ; ) {
    await sleep(waitMs, undefined, { signal });
    const found = await survey(fileIndex.ground);
    waitMs = Math.max(LEAST_WAIT_MS, (Date.now() - found.at) * WAIT_PER_MS);
    const fresh = guardedIn(fileIndex.ground, found).filter((path) => !fileIndex.guarded.includes(path));
    if (fresh.length === 0 || (await isExcused())) continue;
    await sleep(WORD_MS, undefined, { signal });
    const { guarded } = await amended(folder, fileIndex);
    if (fresh.some((path) => !guarded.includes(path))) return;
  }
}
