import type { Expression, ExpressionBuilder, SqlBool } from 'kysely';
import type { Caller } from '../run/actor.ts';
import { parseJson, stringifyJson } from '../run/json.ts';
import type { Budget } from '../run/limits.ts';
import { describeRun, type Metadata, type OwnRun, type Progress, type Run, type Status } from '../run/run.ts';
import { sum } from '../run/sum.ts';
import { familyOf, type TreeMember, withTreeTotals } from '../run/tree.ts';
import { addUsage } from '../run/usage.ts';
import type { PageQuery } from './pages.ts';
import type { Database, Projection, Tables } from './schema.ts';

export interface RunFilter {
  status?: Status[];
  /** Finds the waiting runs that have this reason. Where `status` has `paused`, `answer` finds those with a question too. */
  waitsFor?: string;
  agent?: string;
  errorCode?: string;
  user?: string;
  /** null finds the runs that have no scope. */
  scope?: string | null;
  parentId?: string | null;
  rootId?: string;
  since?: string;
  until?: string;
  metadata?: [name: string, value: string][];
  /** A run must have one of the pairs in each list. */
  metadataAmong?: [name: string, value: string][][];
  /** A run must have no metadata keys but these. */
  metadataKeys?: string[];
  /** Leaves out the unlisted runs. */
  listedOnly?: boolean;
  /** Leaves out what this caller may not see. */
  visibleTo?: Caller;
}

export const LONGEST_INDEXED_VALUE = 500;

/** Matches the JSON of a paused run's progress, in which no other key has this name and any text has its quotes escaped. */
const HAS_QUESTION = '%"question":{%';

/** Quoted, because PostgreSQL's text cannot hold a NUL. */
const quote = (text: string): string => JSON.stringify(text);

export function heldKey({ scope, key }: { scope: string | null; key: string | null }): string | null {
  return key === null ? null : JSON.stringify([scope, key]);
}

/** The entries that a run can be found by. */
export function indexedEntries(metadata: Metadata): [name: string, value: string][] {
  return Object.entries(metadata)
    .map(([name, value]): [string, string] => [name, typeof value === 'string' ? value : stringifyJson(value)])
    .filter(([, text]) => text.length <= LONGEST_INDEXED_VALUE);
}

export const indexMetadata: Projection = (db, { id }, { type, data }) => {
  if (type !== 'run.created') return undefined;
  const rows = indexedEntries(data.metadata).map(([name, text]) => ({
    run_id: id,
    name: quote(name),
    value: quote(text),
  }));
  return rows.length > 0 ? db.insertInto('run_metadata').values(rows).execute() : undefined;
};

/** The condition on `runs` that a filter stands for. */
export function matching(filter: RunFilter): (eb: ExpressionBuilder<Tables, 'runs'>) => Expression<SqlBool> {
  const { status, agent, errorCode, user, scope, parentId, rootId, since, until, metadata = [], visibleTo } = filter;
  return (eb) => {
    const equals = (column: `runs.${keyof Tables['runs']}`, value: string | null | undefined) =>
      value !== undefined && eb(column, value === null ? 'is' : '=', value);
    const tagged = ([name, value]: [string, string]) =>
      eb.selectFrom('run_metadata').select('run_id').where('name', '=', quote(name)).where('value', '=', quote(value));
    const otherKeys = (names: string[]) =>
      eb
        .selectFrom('run_metadata')
        .select('name')
        .whereRef('run_id', '=', 'runs.id')
        .where('name', 'not in', names.map(quote));
    const waitsFor = (reason: string) => {
      const waiting = eb.and({ 'runs.status': 'waiting', 'runs.reason': reason });
      const asks = reason === 'answer' && status?.includes('paused');
      return asks ? waiting.or(eb('runs.status', '=', 'paused').and('runs.progress', 'like', HAS_QUESTION)) : waiting;
    };
    const conditions = [
      status && eb('runs.status', 'in', status),
      filter.waitsFor && waitsFor(filter.waitsFor),
      equals('runs.agent', agent),
      equals('runs.error_code', errorCode),
      equals('runs.user_name', user),
      equals('runs.scope', scope),
      equals('runs.parent_id', parentId),
      equals('runs.root_id', rootId),
      filter.listedOnly && eb('runs.trial_id', 'is', null),
      since && eb('runs.created_at', '>=', since),
      until && eb('runs.created_at', '<', until),
      visibleTo?.scopes && eb.or(visibleTo.scopes.map((name) => eb('runs.scope', '=', name))),
      filter.metadataKeys && eb.not(eb.exists(otherKeys(filter.metadataKeys))),
      ...metadata.map((pair) => eb('runs.id', 'in', tagged(pair))),
      ...(filter.metadataAmong ?? []).map((pairs) => eb.or(pairs.map((pair) => eb('runs.id', 'in', tagged(pair))))),
    ];
    return eb.and(conditions.filter((condition) => !!condition));
  };
}

export type RunQueries = ReturnType<typeof createRunQueries>;

export function createRunQueries(db: Database) {
  const runs = db.selectFrom('runs');
  const described = runs
    .innerJoin('events', (join) => join.onRef('events.run_id', '=', 'runs.id').on('events.seq', '=', 1))
    .select(['runs.id', 'runs.seq', 'runs.created_at', 'runs.progress', 'events.data']);
  const toRun = (row: Awaited<ReturnType<typeof described.execute>>[number]): OwnRun =>
    describeRun({ ...row, createdAt: row.created_at, setup: parseJson(row.data) }, parseJson(row.progress));
  const treeOf = (id: string) => runs.where('root_id', '=', runs.select('root_id').where('id', '=', id));
  const idsOf = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);

  /** Adds what their sub-agents have spent, with one query however many runs there are. */
  async function withSubAgents(found: OwnRun[]): Promise<Run[]> {
    if (found.length === 0) return [];
    const rows = await runs
      .select(['id', 'parent_id', 'progress'])
      .where('root_id', 'in', [...new Set(found.map(({ rootId }) => rootId))])
      .whereRef('id', '!=', 'root_id')
      .execute();
    const subAgents = rows.map(
      ({ id, parent_id, progress }): TreeMember => ({ ...JSON.parse(progress), id, parentId: parent_id }),
    );
    return found.map((run) => withTreeTotals(run, subAgents));
  }

  return {
    withSubAgents,
    async find(id: string): Promise<Run | undefined> {
      const row = await described.where('runs.id', '=', id).executeTakeFirst();
      return row && (await withSubAgents([toRun(row)]))[0];
    },
    /** The few columns that access checks and streams need. Cheaper than `find`, which loads the goal. */
    head: (id: string): Promise<Pick<Run, 'seq' | 'status' | 'scope' | 'user'> | undefined> =>
      runs.select(['seq', 'status', 'scope', 'user_name as user']).where('id', '=', id).executeTakeFirst(),
    /** Newest first, starting below the id `before`. */
    async list(filter: RunFilter, { limit, before }: PageQuery): Promise<Run[]> {
      const from = before ? runs.where('id', '<', before) : runs;
      const page = from.select('id').where(matching(filter)).orderBy('id', 'desc').limit(limit);
      const rows = await described.where('runs.id', 'in', page).orderBy('runs.id', 'desc').execute();
      return withSubAgents(rows.map(toRun));
    },
    ids: async (filter: RunFilter): Promise<string[]> =>
      idsOf(await runs.select('id').where(matching(filter)).orderBy('id').execute()),
    /** A run and all its sub-agents, at any depth. */
    async family(id: string): Promise<string[]> {
      const tree = await treeOf(id).select(['id', 'parent_id as parentId']).orderBy('id').execute();
      return idsOf(familyOf({ id, parentId: null }, tree));
    },
    /** The root run's limits and its tree's spend, if the run is in a tree. `atWorst` adds the model calls in flight. */
    async sharedBudget(id: string): Promise<(Budget & { atWorst: Budget }) | undefined> {
      const tree = await treeOf(id).select(['id', 'parent_id', 'progress', 'reserved_usd']).execute();
      const root = tree.find((run) => run.parent_id === null);
      if (tree.length < 2 || !root) return undefined;
      const spent = tree.map(({ progress }): Progress => JSON.parse(progress));
      const { limits }: Progress = JSON.parse(root.progress);
      const turns = sum(spent.map((run) => run.turns));
      const usage = spent.map((run) => run.usage).reduce(addUsage);
      // The run's own reservation is left out. It makes one call at a time, so it would wait for itself for ever.
      const reserved = tree.filter((run) => run.id !== id).flatMap(({ reserved_usd }) => reserved_usd ?? []);
      const atWorst = { limits, turns: turns + reserved.length, usage: { ...usage, usd: usage.usd + sum(reserved) } };
      return { limits, turns, usage, atWorst };
    },
    async holderOfKey(scope: string | null, key: string): Promise<string | undefined> {
      return (await runs.select('id').where('held_key', '=', heldKey({ scope, key })).executeTakeFirst())?.id;
    },
    byIdempotencyKey: (key: string): Promise<{ id: string; requestHash: string | null } | undefined> =>
      runs.select(['id', 'request_hash as requestHash']).where('idempotency_key', '=', key).executeTakeFirst(),
    /** Runs whose workflow is still owed a wake signal. */
    unwoken: async (): Promise<string[]> => idsOf(await runs.select('id').where('wake_seq', '>', 0).execute()),
    async markWoken(id: string, seq: number): Promise<void> {
      await db.updateTable('runs').set({ wake_seq: null }).where('id', '=', id).where('wake_seq', '<=', seq).execute();
    },
  };
}
