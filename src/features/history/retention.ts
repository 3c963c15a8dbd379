import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import type { Job } from '../../core/feature.ts';
import { ifProblem } from '../../core/run/problem.ts';
import { ENDINGS } from '../../core/run/run.ts';
import { settingsOf } from '../../core/settings.ts';
import { deleteRun } from './delete-run.ts';

const DAY_MS = 86_400_000;
const SWEEP_MS = 600_000;
const PAGE = 200;

/** Runs that ended this long ago are deleted. By default, none ever is. */
export const RETENTION_SETTINGS = { retentionDays: z.number().positive().max(36_500).optional() };

/** Deletes each run, with its sub-agents, once it has been over for `retentionDays`. */
export function retentionJobs(core: Core): Job[] {
  const { retentionDays } = settingsOf(core, RETENTION_SETTINGS);
  if (retentionDays === undefined) return [];
  const keepMs = retentionDays * DAY_MS;

  const expired = (after: string): Promise<{ id: string }[]> =>
    core.store.db
      .selectFrom('runs')
      .select('id')
      .where('parent_id', 'is', null)
      .where('id', '>', after)
      .where('status', 'in', ENDINGS)
      .where('updated_at', '<', new Date(Date.now() - keepMs).toISOString())
      .orderBy('id')
      .limit(PAGE)
      .execute();

  async function sweep(signal: AbortSignal): Promise<void> {
    for (let page = await expired(''); page.length > 0; page = await expired(page.at(-1)?.id ?? '')) {
      for (const { id } of page) {
        if (signal.aborted) return;
        // A `Problem` means that another worker deleted the run first, or that its tree is running again.
        await deleteRun(core, id).catch(ifProblem);
      }
    }
  }

  return [{ name: 'Deleting old runs', everyMs: Math.min(SWEEP_MS, Math.max(keepMs, 1000)), run: sweep }];
}
