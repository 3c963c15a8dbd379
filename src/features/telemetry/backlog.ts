import type { Database } from '../../core/journal/schema.ts';
import type { Status } from '../../core/run/run.ts';
import { pendingDeliveries } from '../webhooks/index.ts';

export interface Backlog {
  runs: Map<Status, number>;
  approvals: number;
  deliveries: number;
}

/** How much is waiting or under way. Each count is read from an index of statuses, so finished work costs nothing. */
export async function backlogOf(db: Database, statuses: Status[]): Promise<Backlog> {
  const total = db.fn.countAll().as('total');
  const [runs, approvals, deliveries] = await Promise.all([
    db.selectFrom('runs').select(['status', total]).where('status', 'in', statuses).groupBy('status').execute(),
    db.selectFrom('approvals').select(total).where('status', '=', 'open').executeTakeFirstOrThrow(),
    pendingDeliveries(db),
  ]);
  return {
    runs: new Map(runs.map((row) => [row.status, Number(row.total)])),
    approvals: Number(approvals.total),
    deliveries,
  };
}
