import { timingSafeEqual } from 'node:crypto';
import type { Core } from '../../core/core.ts';
import type { Feature } from '../../core/feature.ts';
import { type Caller, OWNER } from '../../core/run/actor.ts';
import { migration } from './005-users.ts';
import { admit, assertWithinAllowance, dailyTotalReached } from './allowance.ts';
import { authoriseSteps } from './authorise-steps.ts';
import { SETTINGS } from './settings.ts';
import { tokenOperations } from './token-operations.ts';
import { hashOfToken, tokenQueries } from './token-queries.ts';
import { userOperations } from './user-operations.ts';

export { type AccessSettings, accessSettings } from './settings.ts';
export { newToken, type Tokens } from './token-queries.ts';
export { usersOf } from './user-queries.ts';
export { hashOfToken, tokenQueries };

export type Authenticate = (token: string) => Promise<Caller | undefined>;

/** The owner's own token is never stored, so it works whatever the database holds. */
export function authenticator({ store }: Core, ownerToken: string): Authenticate {
  const [tokens, ownerHash] = [tokenQueries(store), Buffer.from(hashOfToken(ownerToken))];
  return async (token) =>
    timingSafeEqual(Buffer.from(hashOfToken(token)), ownerHash) ? OWNER : tokens.holderOf(token);
}

export const users = {
  operations: [...userOperations, ...tokenOperations],
  settings: SETTINGS,
  migrations: { '005-users': migration },
  setup: (core) => ({
    hooks: {
      ...authoriseSteps(core),
      admitRun: (setup, context, { limits }) => admit(context, setup, limits),
      checkLimits: assertWithinAllowance,
      refuseSpending: (user) => dailyTotalReached(core, user),
    },
  }),
} satisfies Feature;
