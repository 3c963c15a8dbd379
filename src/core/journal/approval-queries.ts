import type { Approval } from '../run/approvals.ts';
import type { ApprovalRequest } from '../run/events.ts';
import { parseJson } from '../run/json.ts';
import { matching, type RunFilter } from './runs.ts';
import type { Database, Projection } from './schema.ts';

export const indexApprovals: Projection = (db, { id: run_id }, { seq, type, at, data }) => {
  const mark = (id: string, status: Approval['status']) =>
    db.updateTable('approvals').set({ status }).where('id', '=', id).execute();
  if (type === 'approval.decided') return mark(data.id, data.decision === 'approve' ? 'approved' : 'denied');
  if (type === 'approval.withdrawn') return mark(data.id, 'withdrawn');
  if (type !== 'approval.requested') return undefined;
  return db.insertInto('approvals').values({ id: data.id, run_id, seq, status: 'open', created_at: at }).execute();
};

export function createApprovalQueries(db: Database) {
  const described = db
    .selectFrom('approvals')
    .innerJoin('events', (join) =>
      join.onRef('events.run_id', '=', 'approvals.run_id').onRef('events.seq', '=', 'approvals.seq'),
    )
    .select(['approvals.run_id', 'approvals.status', 'approvals.created_at', 'events.data']);

  function toApproval(row: Awaited<ReturnType<typeof described.execute>>[number]): Approval {
    const { fingerprint: _fingerprint, saw: _saw, ...request }: ApprovalRequest = parseJson(row.data);
    return { ...request, runId: row.run_id, status: row.status, createdAt: row.created_at };
  }

  return {
    async find(id: string): Promise<Approval | undefined> {
      const row = await described.where('approvals.id', '=', id).executeTakeFirst();
      return row && toApproval(row);
    },
    /** Open approvals, of the oldest run first. `runIds` narrows them to those runs. */
    async listOpen(
      { visibleTo, runIds }: Pick<RunFilter, 'visibleTo'> & { runIds?: string[] },
      { limit, after }: { limit: number; after?: Approval },
    ): Promise<Approval[]> {
      let query = described.where('approvals.status', '=', 'open');
      if (runIds) query = query.where('approvals.run_id', 'in', runIds);
      const visible = db.selectFrom('runs').select('id').where(matching({ visibleTo }));
      if (visibleTo?.scopes) query = query.where('approvals.run_id', 'in', visible);
      if (after) {
        const seq = db.selectFrom('approvals').select('seq').where('id', '=', after.id);
        query = query
          .where('approvals.run_id', '>=', after.runId)
          .where((eb) => eb('approvals.run_id', '>', after.runId).or('approvals.seq', '>', seq));
      }
      return (await query.orderBy('approvals.run_id').orderBy('approvals.seq').limit(limit).execute()).map(toApproval);
    },
  };
}
