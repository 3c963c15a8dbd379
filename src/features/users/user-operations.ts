import { z } from 'zod';
import { isUniqueViolation } from '../../core/journal/errors.ts';
import { Scope } from '../../core/operations/access.ts';
import { requestTimeOf } from '../../core/operations/idempotency.ts';
import { defineOperation, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageOf, toPage } from '../../core/operations/paging.ts';
import { OWNER, Role } from '../../core/run/actor.ts';
import { conflict, notFound, Problem } from '../../core/run/problem.ts';
import { User } from './schemas.ts';
import { Allowance, accessSettings } from './settings.ts';
import { usersOf } from './user-queries.ts';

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
  return (await usersOf({ store }).find(name)) ?? Promise.reject(notFound('user', name));
}

async function getChangeable(context: OperationContext, name: string): Promise<User> {
  if (name !== OWNER.user) return getUser(context, name);
  throw conflict('built_in_user', 'The user "owner" cannot be changed, so that somebody can always get in.');
}

function assertCoherent({ role, scopes }: User): void {
  if (role === 'owner' && scopes)
    throw new Problem('invalid_input', 'scopes: an owner manages users, and so cannot be confined.');
}

/** Records refer to users by name, so a new user with a deleted user's name would inherit whatever was left. */
async function assertNothingToInherit(context: OperationContext, name: string): Promise<void> {
  const users = usersOf(context);
  if (await users.find(name)) return;
  const left = await Promise.all([users.ownsAnything, ...context.hooks.actsFor].map((actsFor) => actsFor(name)));
  if (!left.includes(true)) return;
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
    async handler(_, { caller: { user, role, scopes, agent, tokenId = null }, settings }) {
      const allowance = accessSettings({ settings }).roles[role];
      return { name: user, role, scopes, agent: agent !== undefined, tokenId, allowance };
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
      await usersOf(context)
        .add(user)
        .catch((error) => {
          throw isUniqueViolation(error) ? conflict('name_taken', `There is already a user ${user.name}.`) : error;
        });
      return user;
    },
    async recall({ name }, context) {
      const user = await usersOf(context).find(name);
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
      toPage(await usersOf({ store }).list({ limit: limit + 1, after: cursor }), limit, ({ name }) => name),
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
        await usersOf(context).update(id, user);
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
      await usersOf(context).remove(id);
      return user;
    },
  }),
] as const;
