import { LRUCache } from 'lru-cache';
import { type Core, perServer } from '../../core/core.ts';
import { type Caller, OWNER } from '../../core/run/actor.ts';
import { Problem } from '../../core/run/problem.ts';
import type { User, UserTables } from './schemas.ts';

export function toUser({ name, role, scopes, created_at }: UserTables['users']): User {
  return { name, role, scopes: scopes === null ? null : JSON.parse(scopes), createdAt: created_at };
}

const columnsOf = ({ role, scopes }: Pick<User, 'role' | 'scopes'>) => ({
  role,
  scopes: scopes && JSON.stringify(scopes),
});

function createUsers({ store }: Pick<Core, 'store'>) {
  const db = store.db.withTables<UserTables>();
  const users = db.selectFrom('users').selectAll();
  // Rights are asked for at every step of a run, which must not cost a query.
  const recent = new LRUCache<string, Promise<User | undefined>>({ max: 10_000, ttl: 1000 });

  async function find(name: string): Promise<User | undefined> {
    const row = await users.where('name', '=', name).executeTakeFirst();
    return row && toUser(row);
  }

  async function change(name: string, query: { execute(): Promise<unknown> }): Promise<void> {
    await query.execute();
    recent.delete(name);
  }

  return {
    find,
    /** In the order of their names. */
    async list({ limit, after = '' }: { limit: number; after?: string }): Promise<User[]> {
      return (await users.where('name', '>', after).orderBy('name').limit(limit).execute()).map(toUser);
    },
    /** Whether a run, a grant or a webhook belongs to the name. They outlast their user. */
    async ownsAnything(name: string): Promise<boolean> {
      for (const table of ['grants', 'runs'] as const) {
        const owned = db.selectFrom(table).select('id').where('user_name', '=', name);
        if (await owned.limit(1).executeTakeFirst()) return true;
      }
      return false;
    },
    /** Fails with a unique violation where the name is taken. */
    add({ name, createdAt, ...rights }: User): Promise<void> {
      return change(name, db.insertInto('users').values({ name, created_at: createdAt, ...columnsOf(rights) }));
    },
    update: (name: string, rights: Pick<User, 'role' | 'scopes'>): Promise<void> =>
      change(name, db.updateTable('users').set(columnsOf(rights)).where('name', '=', name)),
    /** Deletes the user's tokens too. */
    remove: (name: string): Promise<void> => change(name, db.deleteFrom('users').where('name', '=', name)),
    /** Throws a `Problem` where there is no such user. A change that another process made shows within a second. */
    async rightsOf(name: string): Promise<Caller> {
      if (name === OWNER.user) return OWNER;
      const finding = recent.get(name) ?? find(name);
      if (!recent.has(name)) recent.set(name, finding);
      const user = await finding;
      if (!user) throw new Problem('no_rights', `The user ${name} has been deleted.`, { status: 403 });
      return { user: name, role: user.role, scopes: user.scopes };
    },
  };
}

export const usersOf = perServer(createUsers);
