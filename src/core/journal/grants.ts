import { findCall } from '../run/conversation.ts';
import { isIsolated } from '../run/isolation.ts';
import type { Database, Projection, Tables } from './schema.ts';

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

/** The reach of the grant that covers a call, if any. It lapses when its tool's description, schema or effect changes. */
export async function grantFor(
  db: Database,
  runId: string,
  covers: string,
  toolPrint: string,
): Promise<Tables['grants']['reach'] | undefined> {
  const run = await db
    .selectFrom('runs')
    .select(['agent', 'user_name', 'scope', 'parent_id'])
    .where('id', '=', runId)
    .executeTakeFirstOrThrow();
  const ofAgent = { reach: 'agent', agent: run.agent, user_name: run.user_name } as const;
  const found = await db
    .selectFrom('grants')
    .select('run_id')
    .where('covers', '=', JSON.stringify(covers))
    .where('tool_print', '=', toolPrint)
    .where((eb) => eb('run_id', '=', runId).or(eb.and(ofAgent).and('scope', run.scope ? '=' : 'is', run.scope)))
    .execute();
  if (found.some((grant) => grant.run_id === runId)) return 'run';
  // A grant to an agent covers a sub-agent only if its parent is covered too, so delegating skips no approval.
  return found.length > 0 && (!run.parent_id || (await grantFor(db, run.parent_id, covers, toolPrint)))
    ? 'agent'
    : undefined;
}
