import { type ExpressionBuilder, sql } from 'kysely';
import type { Store } from '../../core/journal/index.ts';
import type { RunFilter } from '../../core/journal/runs.ts';
import type { Tables } from '../../core/journal/schema.ts';
import type { CallCounts } from './report.ts';
import type {
  Period,
  PeriodStatistics,
  RunStatistics,
  ToolStatistics,
  UnmetKind,
  UnmetRequest,
  VersionStatistics,
} from './statistics.ts';

interface OfEndedRun {
  run_id: string;
  scope: string | null;
  agent: string;
  version: string;
  ended_at: string;
}

/** Written from a run's report when it ends. Trial runs have no rows. */
export type StatisticsTables = {
  run_stats: OfEndedRun &
    Omit<CallCounts, 'failed'> & {
      seq: number;
      /** The outcome of a completed run, or else the status. */
      verdict: string;
      rating: string | null;
      turns: number;
      guards: number;
      usd: number;
    };
  tool_stats: OfEndedRun & CallCounts & { tool: string; run_turns: number; run_usd: number };
  unmet_requests: OfEndedRun & { kind: UnmetKind; topic: string; text: string; detail: string };
};

/** `since` and `until` go by when a run ended. */
export type StatisticsFilter = Pick<RunFilter, 'agent' | 'scope' | 'since' | 'until' | 'visibleTo'> & {
  version?: string;
};

export interface Slice {
  limit: number;
  offset: number;
}

/** How much of an ISO 8601 time names the period. */
const PREFIX_LENGTH: Record<Period, number> = { hour: 13, day: 10, month: 7 };
const FIRST_INSTANT = '0000-01-01T00:00:00.000Z';

const ratio = (part: number, whole: number): number => (whole > 0 ? part / whole : 0);
const sum = (column: string) => sql<number>`sum(${sql.ref(column)})`;
const countOf = (column: string, value: string) =>
  sql<number>`count(*) filter (where ${sql.ref(column)} = ${sql.lit(value)})`.as(value);

const RUN_SUMS = [
  sql<number>`count(*)`.as('runs'),
  ...['achieved', 'partial', 'blocked', 'failed', 'cancelled'].map((verdict) => countOf('verdict', verdict)),
  ...['good', 'bad'].map((rating) => countOf('rating', rating)),
  ...['usd', 'turns', 'ms', 'calls', 'wasted', 'denied', 'guards'].map((column) => sum(column).as(column)),
];

type Sums = Omit<RunStatistics, `mean${string}` | `${string}Rate`> & { turns: number; ms: number };

/** PostgreSQL's driver gives counts as text, and a sum over no rows is null. */
export function numbersIn<Numbers>(row: object): Numbers {
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, Number(value)])) as Numbers;
}

function statisticsOf(row: object): RunStatistics {
  const { turns, ms, ...sums } = numbersIn<Sums>(row);
  return {
    ...sums,
    successRate: ratio(sums.achieved, sums.runs),
    wastedRate: ratio(sums.wasted, sums.calls),
    meanUsd: ratio(sums.usd, sums.runs),
    meanTurns: ratio(turns, sums.runs),
    meanMs: ratio(ms, sums.runs),
  };
}

function matching({ agent, version, scope, since, until, visibleTo }: StatisticsFilter) {
  return (eb: ExpressionBuilder<Tables & StatisticsTables, keyof StatisticsTables>) => {
    const conditions = [
      agent && eb('agent', '=', agent),
      version && eb('version', '=', version),
      scope !== undefined && eb('scope', scope === null ? 'is' : '=', scope),
      since && eb('ended_at', '>=', since),
      until && eb('ended_at', '<', until),
      visibleTo?.scopes && eb.or(visibleTo.scopes.map((name) => eb('scope', '=', name))),
    ];
    return eb.and(conditions.filter((condition) => !!condition));
  };
}

export function statisticsQueries(store: Store) {
  const db = store.db.withTables<StatisticsTables>();
  const runs = (filter: StatisticsFilter) => db.selectFrom('run_stats').where(matching(filter));

  return {
    total: async (filter: StatisticsFilter): Promise<RunStatistics> =>
      statisticsOf(await runs(filter).select(RUN_SUMS).executeTakeFirstOrThrow()),

    /** Most recently used first. */
    async byVersion(filter: StatisticsFilter, { limit, offset }: Slice): Promise<VersionStatistics[]> {
      const rows = await runs(filter)
        .select(({ fn }) => ['agent', 'version', fn.min('ended_at').as('firstAt'), fn.max('ended_at').as('lastAt')])
        .select(RUN_SUMS as [])
        .groupBy(['agent', 'version'])
        .orderBy('lastAt', 'desc')
        .orderBy('agent')
        .limit(limit)
        .offset(offset)
        .execute();
      return rows.map(({ agent, version, firstAt, lastAt, ...sums }) => {
        return { agent, version, firstAt, lastAt, ...statisticsOf(sums) };
      });
    },

    /** Newest first. A period in which no run ended is left out. */
    async byPeriod(filter: StatisticsFilter, period: Period, { limit, offset }: Slice): Promise<PeriodStatistics[]> {
      const rows = await runs(filter)
        .select(sql<string>`substr(ended_at, 1, ${sql.lit(PREFIX_LENGTH[period])})`.as('prefix'))
        .select(RUN_SUMS as [])
        .groupBy('prefix')
        .orderBy('prefix', 'desc')
        .limit(limit)
        .offset(offset)
        .execute();
      return rows.map(({ prefix, ...sums }) => {
        return { start: prefix + FIRST_INSTANT.slice(prefix.length), ...statisticsOf(sums) };
      });
    },

    /** Most called first. */
    async byTool(filter: StatisticsFilter, { limit, offset }: Slice): Promise<ToolStatistics[]> {
      const columns = ['calls', 'failed', 'denied', 'wasted', 'ms', 'run_turns', 'run_usd'] as const;
      const rows = await db
        .selectFrom('tool_stats')
        .where(matching(filter))
        .select(['tool', sql<number>`count(*)`.as('runs'), ...columns.map((column) => sum(column).as(column))])
        .groupBy('tool')
        .orderBy(sum('calls'), 'desc')
        .orderBy('tool')
        .limit(limit)
        .offset(offset)
        .execute();
      return rows.map(({ tool, ...sums }) => {
        const { ms, run_turns, run_usd, ...counts } = numbersIn<typeof sums>(sums);
        const { runs: users, calls, failed, denied, wasted } = counts;
        return {
          tool,
          ...counts,
          successRate: ratio(calls - failed - denied, calls),
          wastedRate: ratio(wasted, calls),
          meanMs: ratio(ms, calls),
          meanRunTurns: ratio(run_turns, users),
          meanRunUsd: ratio(run_usd, users),
        };
      });
    },

    /** Most asked for first. */
    async unmet(
      { kind, ...filter }: StatisticsFilter & { kind?: UnmetKind },
      { limit, offset }: Slice,
    ): Promise<UnmetRequest[]> {
      const topics = db
        .selectFrom('unmet_requests')
        .where(matching(filter))
        .$if(kind !== undefined, (query) => query.where('kind', '=', kind as UnmetKind))
        .select(({ fn }) => ['kind', 'topic', fn.countAll().as('count'), fn.max('run_id').as('run_id')])
        .groupBy(['kind', 'topic'])
        .orderBy('count', 'desc')
        .orderBy(({ fn }) => fn.max('run_id'), 'desc')
        .orderBy('topic')
        .limit(limit)
        .offset(offset);
      const rows = await db
        .selectFrom(topics.as('topics'))
        .innerJoin('unmet_requests as newest', (join) =>
          join
            .onRef('newest.run_id', '=', 'topics.run_id')
            .onRef('newest.kind', '=', 'topics.kind')
            .onRef('newest.topic', '=', 'topics.topic'),
        )
        .select(['newest.kind', 'text', 'count', 'newest.run_id as runId', 'agent', 'detail', 'ended_at as at'])
        .orderBy('count', 'desc')
        .orderBy('newest.run_id', 'desc')
        .orderBy('newest.topic')
        .execute();
      return rows.map((row) => ({ ...row, count: Number(row.count) }));
    },
  };
}
