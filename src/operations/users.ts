import { z } from 'zod';
import { Allowance } from '../domain/access-settings.ts';
import { OWNER, Role } from '../domain/actor.ts';
import { conflict, notFound, Problem } from '../domain/problem.ts';
import { User } from '../domain/users.ts';
import { isUniqueViolation } from '../store/errors.ts';
import { Scope } from './access.ts';
import { requestTimeOf } from './idempotency.ts';
import { schedulesIn } from './launch.ts';
import { defineOperation, type OperationContext, PageInput, pageOf, toPage } from './operation.ts';

export const UserName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_.@+-]{0,99}$/, 'use lower-case letters, digits and _ . @ + -, 100 at most');

const OneUser = z.strictObject({ id: UserName.describe("The user's name.") });

const Scopes = z
  .array(Scope)
  .min(1, 'name at least one scope, or give null for no confinement')
  .max(200)
  .nullable()
  .describe('Confines the user to these scopes. With null, everything is within reach.');

const humanOnly = 'An agent that managed users could give itself any rights.';

export async function getUser({ store }: OperationContext, name: string): Promise<User> {
  const user = await store.users.find(name);
  if (!user) throw notFound('user', name);
  return user;
}

async function getChangeable(context: OperationContext, name: string): Promise<User> {
  if (name !== OWNER.user) return getUser(context, name);
  throw conflict('built_in_user', 'The user "owner" cannot be changed, so that somebody can always get in.');
}

function assertCoherent({ role, scopes }: User): void {
  if (role === 'owner' && scopes)
    throw new Problem('invalid_input', 'scopes: an owner manages users, and so cannot be confined.');
}

/** A name is an identity: what a deleted user left would start to act, and to listen, with a namesake's rights. */
async function assertNothingToInherit(context: OperationContext, name: string): Promise<void> {
  const { users } = context.store;
  if (await users.find(name)) return;
  const schedules = await schedulesIn(context).list();
  if (!schedules.some(({ user }) => user === name) && !(await users.ownsAnything(name))) return;
  throw conflict('name_taken', `A deleted user ${name} still has runs, grants, schedules or webhooks.`, {
    hint: 'Choose another name, or delete those first.',
  });
}

export const userOperations = [
  defineOperation({
    name: 'users.me',
    description: 'Say who the caller is, and what their role allows.',
    route: 'GET /v1/me',
    input: z.strictObject({}),
    output: User.omit({ createdAt: true }).extend({
      agent: z.boolean().describe("Whether the caller is an agent that acts with the user's rights."),
      tokenId: z.string().nullable(),
      allowance: Allowance,
    }),
    effect: 'read',
    role: 'viewer',
    async handler(_, { caller: { user, role, scopes, agent, tokenId = null }, access }) {
      return { name: user, role, scopes, agent: agent !== undefined, tokenId, allowance: access.roles[role] };
    },
  }),
  defineOperation({
    name: 'users.create',
    description: 'Add a user. They need a token, from tokens.create, to sign in.',
    route: 'POST /v1/users',
    status: 201,
    input: z.strictObject({ name: UserName, role: Role.default('member'), scopes: Scopes.default(null) }),
    output: User,
    effect: 'external',
    role: 'owner',
    humanOnly,
    async handler(input, context) {
      const user = { ...input, createdAt: requestTimeOf(context) };
      assertCoherent(user);
      await assertNothingToInherit(context, user.name);
      await context.store.users.add(user).catch((error) => {
        throw isUniqueViolation(error) ? conflict('name_taken', `There is already a user ${user.name}.`) : error;
      });
      return user;
    },
    async recall({ name }, context) {
      const user = await context.store.users.find(name);
      return user?.createdAt === requestTimeOf(context) ? user : undefined;
    },
  }),
  defineOperation({
    name: 'users.list',
    description: 'List the users, with their roles and scopes.',
    route: 'GET /v1/users',
    input: z.strictObject(PageInput),
    output: pageOf(User),
    effect: 'read',
    role: 'owner',
    humanOnly,
    handler: async ({ limit, cursor }, { store }) =>
      toPage(await store.users.list({ limit: limit + 1, after: cursor }), limit, ({ name }) => name),
  }),
  defineOperation({
    name: 'users.get',
    description: 'Get one user.',
    route: 'GET /v1/users/:id',
    input: OneUser,
    output: User,
    effect: 'read',
    role: 'owner',
    humanOnly,
    handler: ({ id }, context) => getUser(context, id),
  }),
  defineOperation({
    name: 'users.update',
    description: "Change a user's role or scopes. It binds their tokens and unfinished runs too.",
    route: 'PATCH /v1/users/:id',
    input: OneUser.extend({ role: Role.optional(), scopes: Scopes.optional() }),
    output: User,
    effect: 'external',
    role: 'owner',
    humanOnly,
    handler: ({ id, ...changes }, context) =>
      context.store.locks.hold(`user ${id}`, async () => {
        const user = { ...(await getChangeable(context, id)), ...changes };
        assertCoherent(user);
        await context.store.users.update(id, user);
        return user;
      }),
  }),
  defineOperation({
    name: 'users.delete',
    description: 'Delete a user and their tokens. Their runs are kept, and can take no further step.',
    route: 'DELETE /v1/users/:id',
    input: OneUser,
    output: User,
    effect: 'external',
    role: 'owner',
    humanOnly,
    async handler({ id }, context) {
      const user = await getChangeable(context, id);
      await context.store.users.remove(id);
      return user;
    },
  }),
] as const;
