import { z } from 'zod';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageOf, toPage } from '../../core/operations/paging.ts';
import { filterOf, RunFilterInput } from '../../core/operations/runs.ts';
import { type Slice, type StatisticsFilter, statisticsQueries } from './queries.ts';
import {
  Period,
  PeriodStatistics,
  RunStatistics,
  ToolStatistics,
  UnmetKind,
  UnmetRequest,
  VersionStatistics,
} from './statistics.ts';

const { agent, scope, since, until } = RunFilterInput.shape;

const Filter = z.strictObject({
  agent,
  version: Id.optional(),
  scope,
  since: since.describe('Runs that ended at or after this time.'),
  until: until.describe('Runs that ended before this time.'),
});

const Paged = Filter.extend({
  limit: PageInput.limit,
  cursor: z
    .string()
    .regex(/^\d{1,9}$/, 'must be the `next` of the page before')
    .optional()
    .describe('The `next` of the page before.'),
});

function statisticsFilter(context: OperationContext, { version, ...rest }: z.infer<typeof Filter>): StatisticsFilter {
  return { ...filterOf(context, rest), version };
}

/** Rankings have no stable key to page by, so their cursor is an offset. */
async function ranked<Item>(
  context: OperationContext,
  { limit, cursor, ...filter }: z.infer<typeof Paged>,
  query: (filter: StatisticsFilter, slice: Slice) => Promise<Item[]>,
): Promise<{ data: Item[]; next: string | null }> {
  const offset = Number(cursor ?? 0);
  const items = await query(statisticsFilter(context, filter), { limit: limit + 1, offset });
  return toPage(items, limit, () => String(offset + limit));
}

export const statsOperations = [
  defineOperation({
    name: 'stats.total',
    description: 'Statistics over all ended runs: success, ratings, turns, cost, time, wasted calls and denials.',
    route: 'GET /v1/stats',
    input: Filter,
    output: RunStatistics,
    effect: 'read',
    role: 'viewer',
    handler: (filter, context) => statisticsQueries(context.store).total(statisticsFilter(context, filter)),
  }),
  defineOperation({
    name: 'stats.agents',
    description: 'Statistics for each agent version: success, ratings, turns, cost, time, wasted calls and denials.',
    route: 'GET /v1/stats/agents',
    input: Paged,
    output: pageOf(VersionStatistics),
    effect: 'read',
    role: 'viewer',
    handler: (input, context) => ranked(context, input, statisticsQueries(context.store).byVersion),
  }),
  defineOperation({
    name: 'stats.tools',
    description: 'Statistics for each tool, most called first: success, time, wasted calls and denials.',
    route: 'GET /v1/stats/tools',
    input: Paged,
    output: pageOf(ToolStatistics),
    effect: 'read',
    role: 'viewer',
    handler: (input, context) => ranked(context, input, statisticsQueries(context.store).byTool),
  }),
  defineOperation({
    name: 'stats.timeline',
    description: 'Statistics of runs by hour, day or month, newest first. Periods with no run are left out.',
    route: 'GET /v1/stats/timeline',
    input: Paged.extend({ period: Period.default('day') }),
    output: pageOf(PeriodStatistics),
    effect: 'read',
    role: 'viewer',
    handler: ({ period, ...input }, context) =>
      ranked(context, input, (filter, slice) => statisticsQueries(context.store).byPeriod(filter, period, slice)),
  }),
  defineOperation({
    name: 'stats.unmet',
    description:
      'What users ask for and do not get, most frequent first: goals that ended blocked or partial, and tool searches that found nothing.',
    route: 'GET /v1/stats/unmet',
    input: Paged.extend({ kind: UnmetKind.optional() }),
    output: pageOf(UnmetRequest),
    effect: 'read',
    role: 'viewer',
    handler: ({ kind, ...input }, context) =>
      ranked(context, input, (filter, slice) => statisticsQueries(context.store).unmet({ ...filter, kind }, slice)),
  }),
] as const;
