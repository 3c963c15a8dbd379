import type { Core } from '../../core/core.ts';
import type { OperationContext } from '../../core/operations/operation.ts';
import type { Caller } from '../../core/run/actor.ts';
import type { Limits } from '../../core/run/agent.ts';
import { Problem } from '../../core/run/problem.ts';
import type { RunSetup } from '../../core/run/run.ts';
import { spendQueries } from '../reports/index.ts';
import { accessSettings, capped, excessive } from './settings.ts';

/** Says that a user has spent what their role allows in a day, if they have. */
export async function dailyTotalReached(core: Core, { user, role }: Caller): Promise<string | undefined> {
  const { dailyUsd } = accessSettings(core).roles[role];
  if (dailyUsd === undefined) return undefined;
  const midnight = new Date(new Date().setUTCHours(0, 0, 0, 0)).toISOString();
  if ((await spendQueries(core.store).usdSince(user, midnight)) < dailyUsd) return undefined;
  return `${user} has spent the ${dailyUsd} USD a day that the role ${role} is allowed. The day ends at 00:00 UTC.`;
}

/** Refuses limits that are higher than the caller's role may set. */
export function assertWithinAllowance(context: OperationContext, limits: Partial<Limits> = {}): void {
  const { caller } = context;
  const allowance = accessSettings(context).roles[caller.role];
  const name = excessive(limits, allowance);
  if (!name) return;
  const message = `limits.${name}: the role ${caller.role} is allowed ${allowance.limits[name]} at most.`;
  throw new Problem('over_allowance', message, { status: 403 });
}

/** Narrows a new run's setup to the caller's role. Limits that were `asked` for are refused rather than lowered. */
export async function admit(context: OperationContext, setup: RunSetup, asked?: Partial<Limits>): Promise<RunSetup> {
  assertWithinAllowance(context, asked);
  const spent = await dailyTotalReached(context, context.caller);
  if (spent) throw new Problem('over_allowance', spent, { status: 403 });
  const allowance = accessSettings(context).roles[context.caller.role];
  const allow = allowance.tools ? [...setup.allow, allowance.tools] : setup.allow;
  return { ...setup, allow, limits: capped(setup.limits, allowance) };
}
