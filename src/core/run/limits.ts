import type { RunState } from './state.ts';
import { count } from './text.ts';

/** Limits, and what has been spent against them: by one run, or by a root and all its sub-agents. */
export type Budget = Pick<RunState, 'limits' | 'usage' | 'turns'>;

/** Says why a model call outside a turn, such as a judge's, is over budget. Undefined if the call may go ahead. */
export type SpendingCheck = (state: RunState) => Promise<{ reason: 'limit' | 'allowance'; why: string } | undefined>;

export function isInTree({ setup, guardState }: RunState): boolean {
  return setup.parentId !== null || guardState.delegated;
}

export function costLimitReached({ limits, usage }: Budget): string | undefined {
  if (usage.usd < limits.usd) return undefined;
  const caveat = usage.estimated
    ? ' The cost is an estimate: a model has no known price, or a call has no full count.'
    : '';
  return `The limit of ${limits.usd} USD is reached.${caveat}`;
}

function msLeftIn({ limits, usage }: Budget): number {
  return (limits.seconds ?? Infinity) * 1000 - usage.ms;
}

/** The working time that a run may still use, by its own limit and by that of its tree. */
export function timeLeftMs(own: Budget, shared: Budget = own): number {
  return Math.min(msLeftIn(own), msLeftIn(shared));
}

export function timeLimitReached(budget: Budget): string | undefined {
  if (msLeftIn(budget) > 0) return undefined;
  return `The limit of ${count(budget.limits.seconds ?? 0, 'second')} of work is reached.`;
}

/** Says which limit forbids another turn, if any does. */
export function limitReached(budget: Budget): string | undefined {
  const { limits, turns } = budget;
  if (turns >= limits.turns) return `The limit of ${count(limits.turns, 'turn')} is reached.`;
  return timeLimitReached(budget) ?? costLimitReached(budget);
}

/** Checks a run's own budget, and then the budget that it shares with its root and sub-agents. */
export function ownOrShared(
  reached: (budget: Budget) => string | undefined,
  own: Budget,
  shared: Budget | undefined,
): string | undefined {
  const inTree = shared && reached(shared);
  return reached(own) ?? (inTree && `${inTree} A run and its sub-agents share it.`);
}

/** The tighter of two bounds, either of which may be unset. */
export function lesser(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);
}
