import { z } from 'zod';
import { Grant } from '../journal/grants.ts';
import { notFound } from '../run/problem.ts';
import { defineOperation, Id } from './operation.ts';
import { PageInput, pageOf, toPage } from './paging.ts';

export const grantOperations = [
  defineOperation({
    name: 'grants.list',
    description: 'List remembered approvals. One is made by deciding an approval with `remember`.',
    route: 'GET /v1/grants',
    input: z.strictObject({ agent: Id.optional(), runId: Id.optional(), ...PageInput }),
    output: pageOf(Grant),
    effect: 'read',
    role: 'viewer',
    async handler({ limit, cursor, ...filter }, { store, caller }) {
      const grants = await store.grants.list({ ...filter, visibleTo: caller }, { limit: limit + 1, after: cursor });
      return toPage(grants, limit, ({ id }) => id);
    },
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
    async handler({ id }, { store, caller }) {
      const [grant] = await store.grants.list({ id, visibleTo: caller }, { limit: 1 });
      if (!grant) throw notFound('grant', id);
      await store.grants.revoke(id);
      return grant;
    },
  }),
] as const;
