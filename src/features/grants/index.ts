import { z } from 'zod';
import type { Feature } from '../../core/feature.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageOf, toPage } from '../../core/operations/paging.ts';
import { notFound } from '../../core/run/problem.ts';

const Grant = z.object({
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
type Grant = z.infer<typeof Grant>;

type Filter = { id?: string; agent?: string; runId?: string };

async function listGrants(
  { store: { db }, caller: { scopes } }: OperationContext,
  { id, agent, runId }: Filter,
  limit: number,
  after = '',
): Promise<Grant[]> {
  const rows = await db
    .selectFrom('grants')
    .select(['id', 'reach', 'covers', 'run_id as runId', 'agent', 'user_name as user', 'scope'])
    .select(['granted_by as grantedBy', 'created_at as createdAt'])
    .where((eb) => eb.and({ ...(id && { id }), ...(agent && { agent }), ...(runId && { run_id: runId }) }))
    .$if(scopes !== null, (query) => query.where((eb) => eb.or((scopes ?? []).map((scope) => eb('scope', '=', scope)))))
    .where('id', '>', after)
    .orderBy('id')
    .limit(limit)
    .execute();
  return rows.map((row) => ({ ...row, covers: JSON.parse(row.covers) }));
}

const operations = [
  defineOperation({
    name: 'grants.list',
    description: 'List remembered approvals. One is made by deciding an approval with `remember`.',
    route: 'GET /v1/grants',
    input: z.strictObject({ agent: Id.optional(), runId: Id.optional(), ...PageInput }),
    output: pageOf(Grant),
    effect: 'read',
    role: 'viewer',
    handler: async ({ limit, cursor, ...filter }, context) =>
      toPage(await listGrants(context, filter, limit + 1, cursor), limit, ({ id }) => id),
  }),
  defineOperation({
    name: 'grants.revoke',
    description: 'Forget a remembered approval, so that the next such call asks again.',
    route: 'DELETE /v1/grants/:id',
    input: z.strictObject({ id: Id }),
    output: Grant,
    effect: 'external',
    role: 'approver',
    humanOnly: 'People decide what agents may do unasked.',
    async handler({ id }, context) {
      const [grant] = await listGrants(context, { id }, 1);
      if (!grant) throw notFound('grant', id);
      await context.store.db.deleteFrom('grants').where('id', '=', id).execute();
      return grant;
    },
  }),
] as const;

/** Lets people see and revoke remembered approvals. The core stores and applies them. */
export const grants = { operations } satisfies Feature;
