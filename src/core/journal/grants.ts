import { z } from 'zod';
import type { Caller } from '../run/actor.ts';
import { findCall } from '../run/conversation.ts';
import { isIsolated } from '../run/isolation.ts';
import type { Database, Projection } from './schema.ts';

export const Grant = z.object({
  id: z.string().describe('That of the approval which was remembered.'),
  reach: z.enum(['run', 'agent']).describe("One run, or the agent's runs for the same user and scope."),
  covers: z.string().describe('A tool, or a part of one such as a host.'),
  runId: z.string(),
  agent: z.string(),
  user: z.string(),
  scope: z.string().nullable(),
  grantedBy: z.string(),
  createdAt: z.string(),
});
export type Grant = z.infer<typeof Grant>;

export const indexGrants: Projection = (db, { id: run_id, setup, conversation }, { type, at, data }) => {
  if (type !== 'approval.decided' || !data.remember || isIsolated(setup)) return undefined;
  const { grantKey = data.tool, fingerprint = '' } = findCall(conversation, data.callId)?.approval ?? {};
  return db
    .insertInto('grants')
    .values({
      id: data.id,
      reach: data.remember,
      covers: JSON.stringify(grantKey),
      tool_print: fingerprint.split(':')[0] ?? '',
      run_id,
      agent: setup.agent.name,
      user_name: setup.user,
      scope: setup.scope,
      granted_by: data.by.name,
      created_at: at,
    })
    .execute();
};

/** Remembered approvals. A grant lapses when its tool's description, schema or effect changes. */
export function createGrants(db: Database) {
  /** The reach of the grant that covers a run's call, if there is one. */
  async function covering(runId: string, covers: string, toolPrint: string): Promise<Grant['reach'] | undefined> {
    const run = await db
      .selectFrom('runs')
      .select(['agent', 'user_name', 'scope', 'parent_id'])
      .where('id', '=', runId)
      .executeTakeFirstOrThrow();
    const found = await db
      .selectFrom('grants')
      .select('run_id')
      .where('covers', '=', JSON.stringify(covers))
      .where('tool_print', '=', toolPrint)
      .where((eb) =>
        eb.or([
          eb.and({ run_id: runId }),
          eb
            .and({ reach: 'agent', agent: run.agent, user_name: run.user_name })
            .and('scope', run.scope ? '=' : 'is', run.scope),
        ]),
      )
      .execute();
    if (found.some((grant) => grant.run_id === runId)) return 'run';
    // A grant to an agent covers a sub-agent only if its parent is covered too, so delegating skips no approval.
    return found.length > 0 && (!run.parent_id || (await covering(run.parent_id, covers, toolPrint)))
      ? 'agent'
      : undefined;
  }

  return {
    covering,
    async list(
      { visibleTo: { scopes }, id, agent, runId }: { visibleTo: Caller; id?: string; agent?: string; runId?: string },
      { limit, after = '' }: { limit: number; after?: string },
    ): Promise<Grant[]> {
      const rows = await db
        .selectFrom('grants')
        .select(['id', 'reach', 'covers', 'run_id as runId', 'agent', 'user_name as user', 'scope'])
        .select(['granted_by as grantedBy', 'created_at as createdAt'])
        .where((eb) => eb.and({ ...(id && { id }), ...(agent && { agent }), ...(runId && { run_id: runId }) }))
        .$if(scopes !== null, (query) =>
          query.where((eb) => eb.or((scopes ?? []).map((scope) => eb('scope', '=', scope)))),
        )
        .where('id', '>', after)
        .orderBy('id')
        .limit(limit)
        .execute();
      return rows.map((row) => ({ ...row, covers: JSON.parse(row.covers) }));
    },
    async revoke(id: string): Promise<void> {
      await db.deleteFrom('grants').where('id', '=', id).execute();
    },
  };
}
