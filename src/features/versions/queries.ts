import type { Store } from '../../core/journal/index.ts';
import { parseJson, stringifyJson } from '../../core/run/json.ts';
import type { AgentVersion } from '../../core/run/version.ts';

type VersionTables = {
  agent_versions: { id: string; agent: string; created_at: string; data: string };
  instructions: { user_name: string; agent: string; text: string };
};

export function versionQueries(store: Store) {
  const db = store.db.withTables<VersionTables>();
  const versions = db.selectFrom('agent_versions');
  return {
    /** Stores a version unless it is already known. */
    async record(version: AgentVersion): Promise<void> {
      const { id, agent, createdAt } = version;
      if (await versions.select('id').where('id', '=', id).executeTakeFirst()) return;
      await db
        .insertInto('agent_versions')
        .values({ id, agent, created_at: createdAt, data: stringifyJson(version) })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    },
    async find(id: string): Promise<AgentVersion | undefined> {
      const row = await versions.select('data').where('id', '=', id).executeTakeFirst();
      return row && parseJson(row.data);
    },
    /** Newest first, starting below the version `before`. */
    async list(
      agent: string | undefined,
      { limit, before }: { limit: number; before?: AgentVersion },
    ): Promise<AgentVersion[]> {
      let query = versions.select('data').orderBy('created_at', 'desc').orderBy('id', 'desc').limit(limit);
      if (agent) query = query.where('agent', '=', agent);
      if (before) {
        query = query.where((eb) => eb(eb.refTuple('created_at', 'id'), '<', eb.tuple(before.createdAt, before.id)));
      }
      return (await query.execute()).map(({ data }) => parseJson(data));
    },
    async remove(id: string): Promise<void> {
      await db.deleteFrom('agent_versions').where('id', '=', id).execute();
    },
  };
}

export function instructionQueries(store: Store) {
  const db = store.db.withTables<VersionTables>();
  const of = (user: string) => db.selectFrom('instructions').select(['agent', 'text']).where('user_name', '=', user);
  return {
    find: async (user: string, agent: string): Promise<string | undefined> =>
      (await of(user).where('agent', '=', agent).executeTakeFirst())?.text,
    list: (user: string): Promise<{ agent: string; text: string }[]> => of(user).execute(),
    async save(user: string, agent: string, text: string): Promise<void> {
      await db
        .insertInto('instructions')
        .values({ user_name: user, agent, text })
        .onConflict((conflict) => conflict.columns(['user_name', 'agent']).doUpdateSet({ text }))
        .execute();
    },
    async remove(user: string, agent: string): Promise<void> {
      await db.deleteFrom('instructions').where('user_name', '=', user).where('agent', '=', agent).execute();
    },
  };
}
