import { z } from 'zod';
import { defineOperation, Id } from '../../core/operations/operation.ts';
import { filterOf, RunFilterInput } from '../../core/operations/runs.ts';
import { Problem } from '../../core/run/problem.ts';
import { Usage } from '../../core/run/usage.ts';
import { spendQueries } from './spend-queries.ts';

const Grouping = z.enum(['day', 'run', 'agent', 'model', 'user', 'scope', 'metadata']);
const Spent = Usage.omit({ ms: true }).extend({ calls: z.number().describe('Paid model calls.') });

export const spendOperations = [
  defineOperation({
    name: 'spend.total',
    description:
      'Total what model calls have cost, by day, run, agent, model, user, scope or metadata key. Runs under way are included.',
    route: 'GET /v1/spend',
    input: RunFilterInput.pick({ agent: true, user: true, scope: true }).extend({
      by: Grouping.default('day').describe('Days are in UTC.'),
      key: Id.optional().describe('The metadata key to total by.'),
      model: Id.optional(),
      since: RunFilterInput.shape.since.describe('Calls made at or after this time.'),
      until: RunFilterInput.shape.until.describe('Calls made before this time.'),
    }),
    output: z.object({
      data: z.array(Spent.extend({ key: z.string().nullable() })).describe('Days in order; otherwise dearest first.'),
      usd: z.number().describe('The sum of all groups.'),
    }),
    effect: 'read',
    role: 'viewer',
    async handler({ by, key, ...filter }, context) {
      if ((by === 'metadata') !== (key !== undefined)) {
        throw new Problem('invalid_input', 'key: give it when `by` is metadata, and only then.');
      }
      const { since, until, visibleTo } = filterOf(context, { since: filter.since, until: filter.until });
      const grouping = by === 'metadata' ? { metadata: key ?? '' } : by;
      const data = await spendQueries(context.store).total(grouping, { ...filter, since, until, visibleTo });
      return { data, usd: data.reduce((sum, { usd }) => sum + usd, 0) };
    },
  }),
] as const;
