import { z } from 'zod';
import type { PageQuery } from '../../core/journal/pages.ts';
import { alreadyDone, requestIdOf, requestSecretOf } from '../../core/operations/idempotency.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageOf, readPage } from '../../core/operations/paging.ts';
import { type Caller, hasRole } from '../../core/run/actor.ts';
import { forbidden, notFound } from '../../core/run/problem.ts';
import { Token } from './schemas.ts';
import { newToken, newTokenId, tokenQueries } from './token-queries.ts';
import { getUser, UserName } from './user-operations.ts';

const TEN_YEARS = 3650 * 86_400;

const Lifetime = z.number().positive().max(TEN_YEARS);
const Label = Id.describe('What the token is for.');
const OneToken = z.strictObject({ id: Id });

const humanOnly = "An agent that made tokens could give itself a person's.";

const manages = (caller: Caller, user: string): boolean => user === caller.user || hasRole(caller, 'owner');

function assertManages(caller: Caller, user: string): void {
  if (!manages(caller, user)) throw forbidden("user: another user's tokens need the role owner.");
}

async function getToken({ store, caller }: OperationContext, id: string): Promise<Token> {
  const token = await tokenQueries(store).find(id);
  if (!token || !manages(caller, token.user)) throw notFound('token', store.redact(id), 'tokens.list shows the ids.');
  return token;
}

function mint(context: OperationContext): { id: string; token: string } {
  return { id: newTokenId(requestIdOf(context)), token: newToken(requestSecretOf(context)) };
}

export const tokenOperations = [
  defineOperation({
    name: 'tokens.create',
    description: 'Make a token. It is shown this once, and only its hash is kept.',
    route: 'POST /v1/tokens',
    status: 201,
    input: z.strictObject({
      user: UserName.optional().describe("Whose it is. By default, the caller's."),
      label: Label.optional(),
      agent: z
        .boolean()
        .default(false)
        .describe('For an agent, such as an MCP client: no human-only operation takes it.'),
      seconds: Lifetime.optional().describe(
        "How long it lasts. By default, until revoked. It never lasts longer than the caller's own token.",
      ),
    }),
    output: Token.extend({ token: z.string() }),
    effect: 'external',
    role: 'viewer',
    humanOnly,
    async handler({ user: named, label = '', ...rest }, context) {
      const { store, caller } = context;
      const user = named ?? caller.user;
      assertManages(caller, user);
      await getUser(context, user);
      // A new token expires no later than the caller's, or anyone could escape an expiry by issuing another.
      const notAfter = caller.tokenId ? (await getToken(context, caller.tokenId)).expiresAt : null;
      return tokenQueries(store).issue({ ...mint(context), user, label: store.redact(label), notAfter, ...rest });
    },
    async recall(_, context) {
      const { id, token } = mint(context);
      if (!(await tokenQueries(context.store).find(id))) return undefined;
      // The token derives from the caller's credential, so a retry with another credential cannot reproduce it.
      if (!(await tokenQueries(context.store).holderOf(token))) throw alreadyDone();
      return { ...(await getToken(context, id)), token };
    },
  }),
  defineOperation({
    name: 'tokens.list',
    description: "List the caller's tokens that are still valid, newest first. An owner sees everyone's.",
    route: 'GET /v1/tokens',
    input: z.strictObject({ user: UserName.optional(), ...PageInput }),
    output: pageOf(Token),
    effect: 'read',
    role: 'viewer',
    humanOnly,
    async handler({ user: named, limit, cursor }, { store, caller }) {
      if (named) assertManages(caller, named);
      const user = hasRole(caller, 'owner') ? named : caller.user;
      const query = (rows: PageQuery) => tokenQueries(store).list({ user }, rows);
      return readPage({ limit, cursor }, query, ({ id }) => id);
    },
  }),
  defineOperation({
    name: 'tokens.get',
    description: 'Get what is kept of a token.',
    route: 'GET /v1/tokens/:id',
    input: OneToken,
    output: Token,
    effect: 'read',
    role: 'viewer',
    humanOnly,
    handler: ({ id }, context) => getToken(context, id),
  }),
  defineOperation({
    name: 'tokens.update',
    description: "Change a token's label.",
    route: 'PATCH /v1/tokens/:id',
    input: OneToken.extend({ label: Label }),
    output: Token,
    effect: 'write',
    role: 'viewer',
    humanOnly,
    async handler({ id, label }, context) {
      await getToken(context, id);
      await tokenQueries(context.store).relabel(id, context.store.redact(label));
      return getToken(context, id);
    },
  }),
  defineOperation({
    name: 'tokens.delete',
    description: 'Revoke a token. Its open streams end too.',
    route: 'DELETE /v1/tokens/:id',
    input: OneToken,
    output: Token,
    effect: 'external',
    role: 'viewer',
    humanOnly,
    async handler({ id }, context) {
      const token = await getToken(context, id);
      await tokenQueries(context.store).revoke(id);
      return token;
    },
  }),
] as const;
