import { relative } from 'node:path';
import { sameVersion } from '../../core/run/results.ts';
import { versionOf } from '../../core/workspace/hashes.ts';
import { isWithin } from '../../core/workspace/paths.ts';
import type { Snapshots } from '../../core/workspace/snapshots.ts';
import { type Amendment, amend } from './records.ts';
import { type Ground, isProtected, REBUILDABLE } from './survey.ts';

/** Tells the commands of this process what Dogged itself writes while they run, so it is not taken for their work. */
export interface Bystanders {
  /** The commands under way, by the folder of their record. */
  commands: Map<string, Ground>;
  /** Runs `work`, which may change the file. It costs nothing while no command runs. */
  witness<Result>(absolute: string, work: () => Promise<Result>): Promise<Result>;
}

export function createBystanders(snapshots: Snapshots): Bystanders {
  const commands = new Map<string, Ground>();

  async function amendmentFor(ground: Ground, absolute: string): Promise<Amendment | undefined> {
    const path = relative(ground.root, absolute);
    const names = path.split('/');
    if (ground.hidden.includes(names[0] ?? '') || names.slice(0, -1).some((name) => REBUILDABLE.has(name))) return;
    const ancestry = names.map((_, depth) => names.slice(0, depth + 1).join('/'));
    const guarded = ancestry.find((ancestor) => isProtected(ground, ancestor));
    return guarded ? { path: guarded, guarded: true } : { path, version: await snapshots.keepFile(absolute) };
  }

  return {
    commands,
    async witness(absolute, work) {
      const concerned = () => [...commands].filter(([, { root }]) => isWithin(root, absolute));
      const look = () => versionOf(absolute).catch(() => null);
      if (concerned().length === 0) return work();
      const before = await look();
      try {
        return await work();
      } finally {
        for (const [folder, ground] of sameVersion(before, await look()) ? [] : concerned()) {
          const amendment = await amendmentFor(ground, absolute);
          if (amendment) await amend(folder, [amendment]);
        }
      }
    },
  };
}
