import { randomBytes } from 'node:crypto';
import { ulid } from 'ulid';
import type { Store } from '../../core/journal/index.ts';
import type { PageQuery } from '../../core/journal/pages.ts';
import type { Caller } from '../../core/run/actor.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import type { Token, UserTables } from './schemas.ts';
import { toUser } from './user-queries.ts';

interface TokenRequest {
  id?: string;
  token?: string;
  user: string;
  label: string;
  agent?: boolean;
  seconds?: number;
  /** It expires at this time at the latest. */
  notAfter?: string | null;
}

export function newTokenId(unique: string = ulid()): string {
  return `tok_${unique.toLowerCase()}`;
}

export function newToken(random: Buffer = randomBytes(24)): string {
  return `dgd_${random.toString('base64url', 0, 24)}`;
}

/** A token is 192 random bits, so it needs no salt and no slow hash. */
export function hashOfToken(token: string): string {
  return hashOf(token);
}

function toToken({ id, user_name, label, holder, created_at, expires_at }: UserTables['tokens']): Token {
  return { id, user: user_name, label, agent: holder === 'agent', createdAt: created_at, expiresAt: expires_at };
}

export type Tokens = ReturnType<typeof tokenQueries>;

/** An expired token is treated as one that does not exist. */
export function tokenQueries(store: Store) {
  const db = store.db.withTables<UserTables>();
  const live = () =>
    db.selectFrom('tokens').where((eb) => eb('expires_at', 'is', null).or('expires_at', '>', new Date().toISOString()));

  return {
    /** Only the token's hash is stored. */
    async issue(request: TokenRequest): Promise<Token & { token: string }> {
      const { id = newTokenId(), token = newToken(), user, label, agent, seconds, notAfter = null } = request;
      const now = new Date();
      const asked = seconds ? new Date(now.getTime() + seconds * 1000).toISOString() : null;
      const row: UserTables['tokens'] = {
        id,
        hash: hashOfToken(token),
        user_name: user,
        label,
        holder: agent ? 'agent' : 'person',
        created_at: now.toISOString(),
        expires_at: asked && (!notAfter || asked < notAfter) ? asked : notAfter,
      };
      await db.deleteFrom('tokens').where('expires_at', '<', row.created_at).execute();
      await db.insertInto('tokens').values(row).execute();
      return { ...toToken(row), token };
    },
    /** The rights that a token gives now. */
    async holderOf(token: string): Promise<Caller | undefined> {
      const row = await live()
        .innerJoin('users', 'users.name', 'tokens.user_name')
        .selectAll('users')
        .select(['tokens.id', 'tokens.holder'])
        .where('hash', '=', hashOfToken(token))
        .executeTakeFirst();
      if (!row) return undefined;
      const { name, role, scopes } = toUser(row);
      return { user: name, role, scopes, tokenId: row.id, ...(row.holder === 'agent' && { agent: {} }) };
    },
    async find(id: string): Promise<Token | undefined> {
      const row = await live().selectAll().where('id', '=', id).executeTakeFirst();
      return row && toToken(row);
    },
    /** Newest first, starting below the id `before`. */
    async list({ user }: { user?: string }, { limit, before }: PageQuery): Promise<Token[]> {
      let query = live().selectAll();
      if (user) query = query.where('user_name', '=', user);
      if (before) query = query.where('id', '<', before);
      return (await query.orderBy('id', 'desc').limit(limit).execute()).map(toToken);
    },
    async relabel(id: string, label: string): Promise<void> {
      await db.updateTable('tokens').set({ label }).where('id', '=', id).execute();
    },
    async revoke(id: string): Promise<void> {
      await db.deleteFrom('tokens').where('id', '=', id).execute();
    },
  };
}
