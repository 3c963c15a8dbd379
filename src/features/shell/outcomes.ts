import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { writeAtomically } from '../../core/workspace/atomic.ts';
import { ifMissing } from '../../core/workspace/paths.ts';
import type { CommandEffects } from './command-effects.ts';
import { readJson } from './records.ts';

const KEPT_MS = 7 * 86_400_000;

/** What ended commands did. It is kept for a while, since a run may yet crash before it has journalled it. */
export function createOutcomes(folder: string) {
  return {
    find: (id: string): Promise<CommandEffects | undefined> => readJson(join(folder, id)),
    keep: (id: string, effects: CommandEffects): Promise<void> =>
      writeAtomically(join(folder, id), JSON.stringify(effects)),
    async dropOld(): Promise<void> {
      for (const id of (await readdir(folder).catch(ifMissing)) ?? []) {
        const stats = await stat(join(folder, id)).catch(ifMissing);
        if (stats && Date.now() - stats.mtimeMs > KEPT_MS) await rm(join(folder, id), { force: true });
      }
    },
  };
}
