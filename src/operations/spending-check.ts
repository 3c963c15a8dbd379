import { costLimitReached, ownOrShared, type SpendingCheck } from '../domain/limits.ts';
import { dailyTotalReached } from './allowance.ts';
import type { Services } from './services.ts';

/** Goes by the run's cost limit, that of its tree, and its user's daily allowance, each as it stands now. */
export function spendingCheck(services: Services): SpendingCheck {
  return async (state) => {
    const limit = ownOrShared(costLimitReached, state, await services.store.runs.sharedBudget(state.id));
    if (limit) return { reason: 'limit', why: limit };
    const spent = await dailyTotalReached(services, await services.rightsOf(state.setup.user));
    return spent ? { reason: 'allowance', why: spent } : undefined;
  };
}
