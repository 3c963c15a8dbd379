import { Problem } from '../../domain/problem.ts';
import { ENDINGS } from '../../domain/run.ts';
import { deleteRun } from '../../operations/delete-run.ts';
import type { Services } from '../../operations/services.ts';
import { repeat } from '../repeat.ts';
import type { Foundations } from '../wiring.ts';

const DAY_MS = 86_400_000;
const SWEEP_MS = 600_000;
const PAGE = 200;

/** Deletes each run, with its sub-agents, once it has been over for `retentionDays`. */
export function startRetention({ settings, store, log, onClose }: Foundations, services: Services): void {
  if (settings.retentionDays === undefined) return;
  const keepMs = settings.retentionDays * DAY_MS;

  const expired = (after: string): Promise<{ id: string }[]> =>
    store.db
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
        // A refusal means that another worker was first, or that the run or a sub-agent is under way again.
        await deleteRun(services, id).catch((error) => {
          if (!(error instanceof Problem)) throw error;
        });
      }
    }
  }

  onClose(repeat(log, 'Deleting old runs', Math.min(SWEEP_MS, Math.max(keepMs, 1000)), sweep).stop);
}
