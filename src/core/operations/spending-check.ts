import type { Core } from '../core.ts';
import type { Caller } from '../run/actor.ts';
import { costLimitReached, ownOrShared, type SpendingCheck } from '../run/limits.ts';

/** Says why nothing more may be spent for a user just now, if a feature has a reason. */
export async function spendingRefusal({ hooks }: Core, user: Caller): Promise<string | undefined> {
  return (await Promise.all(hooks.refuseSpending.map((refuse) => refuse(user)))).find(Boolean);
}

/** Goes by the run's cost limit, that of its tree, and its user's daily allowance, each as it stands now. */
export function spendingCheck(core: Core): SpendingCheck {
  return async (state) => {
    const limit = ownOrShared(costLimitReached, state, await core.store.runs.sharedBudget(state.id));
    if (limit) return { reason: 'limit', why: limit };
    const spent = await spendingRefusal(core, await core.rightsOf(state.setup.user));
    return spent ? { reason: 'allowance', why: spent } : undefined;
  };
}
