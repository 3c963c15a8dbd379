import { type Expression, sql } from 'kysely';
import type { Store } from '../../core/journal/index.ts';
import type { Database, Projection } from '../../core/journal/schema.ts';
import type { Caller } from '../../core/run/actor.ts';
import { promptTokens, type Usage } from '../../core/run/usage.ts';
import { numbersIn } from './queries.ts';

type SpendTables = {
  /** One row for each paid model call. It outlives its run. */
  spend: {
    run_id: string | null;
    at: string;
    agent: string;
    model: string;
    user_name: string;
    scope: string | null;
    input_tokens: number;
    output_tokens: number;
    cache_read_tokens: number;
    cache_write_tokens: number;
    usd: number;
    estimated: number;
  };
  /** A copy of `run_metadata` that outlives the run. */
  spend_metadata: { run_id: string; name: string; value: string };
};

type SpendGrouping = 'day' | 'run' | 'agent' | 'model' | 'user' | 'scope' | { metadata: string };

interface SpendFilter extends Partial<Record<'since' | 'until' | 'agent' | 'model' | 'user' | 'scope', string>> {
  visibleTo?: Caller;
}

interface SpendGroup extends Required<Omit<Usage, 'ms'>> {
  /** null for the calls that have no scope, or no such metadata key. */
  key: string | null;
  calls: number;
}

/** Must follow `indexMetadata`, whose rows it copies. */
export const indexSpend: Projection = (db, { id, setup }, { type, at, data }) => {
  if (type === 'run.created' && Object.keys(data.metadata).length > 0) {
    const columns = ['run_id', 'name', 'value'] as const;
    const tags = db.selectFrom('run_metadata').select(columns).where('run_id', '=', id);
    return db.withTables<SpendTables>().insertInto('spend_metadata').columns(columns).expression(tags).execute();
  }
  if (!('usage' in data && 'model' in data)) return undefined;
  const { model, usage } = data;
  if (promptTokens(usage) + usage.outputTokens === 0) return undefined;
  return db
    .withTables<SpendTables>()
    .insertInto('spend')
    .values({
      run_id: id,
      at,
      agent: setup.agent.name,
      model,
      user_name: setup.user,
      scope: setup.scope,
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      cache_read_tokens: usage.cacheReadTokens,
      cache_write_tokens: usage.cacheWriteTokens,
      usd: usage.usd,
      estimated: usage.estimated ? 1 : 0,
    })
    .execute();
};

function keyOf(db: Database<SpendTables>, by: SpendGrouping): Expression<unknown> {
  if (by === 'day') return sql`substr(spend.at, 1, 10)`;
  if (by === 'run') return sql.ref('run_id');
  if (typeof by === 'string') return sql.ref(by === 'user' ? 'user_name' : by);
  return db
    .selectFrom('spend_metadata')
    .select('value')
    .where('run_id', '=', sql.ref<string>('spend.run_id'))
    .where('name', '=', JSON.stringify(by.metadata));
}

export function spendQueries(store: Store) {
  const db = store.db.withTables<SpendTables>();
  return {
    async total(
      by: SpendGrouping,
      { since, until, agent, model, user, scope, visibleTo }: SpendFilter,
    ): Promise<SpendGroup[]> {
      let charges = db
        .selectFrom('spend')
        .selectAll()
        .select(sql<string | null>`${keyOf(db, by)}`.as('key'))
        .where((eb) => eb.and({ agent, model, user_name: user, scope }));
      if (since) charges = charges.where('at', '>=', since);
      if (until) charges = charges.where('at', '<', until);
      const scopes = visibleTo?.scopes;
      if (scopes) charges = charges.where((eb) => eb.or(scopes.map((name) => eb('scope', '=', name))));

      const rows = await db
        .selectFrom(charges.as('charges'))
        .select(({ fn }) => [
          'key',
          fn.countAll().as('calls'),
          fn.sum('input_tokens').as('inputTokens'),
          fn.sum('output_tokens').as('outputTokens'),
          fn.sum('cache_read_tokens').as('cacheReadTokens'),
          fn.sum('cache_write_tokens').as('cacheWriteTokens'),
          fn.sum('usd').as('usd'),
          fn.max('estimated').as('estimated'),
        ])
        .groupBy('key')
        .orderBy(by === 'day' ? 'key' : 'usd', by === 'day' ? 'asc' : 'desc')
        .execute();
      return rows.map(({ key, estimated, ...sums }) => ({
        key: typeof by === 'string' || key === null ? key : JSON.parse(key),
        ...numbersIn<Record<keyof typeof sums, number>>(sums),
        estimated: Number(estimated) > 0,
      }));
    },

    /** What a user's runs have cost since an ISO time, in USD. */
    async usdSince(user: string, since: string): Promise<number> {
      const charges = db.selectFrom('spend').where('user_name', '=', user).where('at', '>=', since);
      const { usd } = await charges.select(({ fn }) => fn.sum('usd').as('usd')).executeTakeFirstOrThrow();
      return Number(usd);
    },
  };
}
