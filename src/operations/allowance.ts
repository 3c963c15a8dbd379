import { capped, excessive } from '../domain/access-settings.ts';
import type { Limits } from '../domain/agent.ts';
import { Problem } from '../domain/problem.ts';
import type { RunSetup } from '../domain/run.ts';
import type { OperationContext } from './operation.ts';

/** Refuses limits that are higher than the caller's role may set. */
export function assertWithinAllowance({ caller, access }: OperationContext, limits: Partial<Limits> = {}): void {
  const allowance = access.roles[caller.role];
  const name = excessive(limits, allowance);
  if (!name) return;
  const message = `limits.${name}: the role ${caller.role} is allowed ${allowance.limits[name]} at most.`;
  throw new Problem('over_allowance', message, { status: 403 });
}

/** A new run's setup, narrowed to what the caller's role allows. Limits that the caller `asked` for are never cut in silence. */
export async function admit(context: OperationContext, setup: RunSetup, asked?: Partial<Limits>): Promise<RunSetup> {
  assertWithinAllowance(context, asked);
  const allowance = context.access.roles[context.caller.role];
  const allow = allowance.tools ? [...setup.allow, allowance.tools] : setup.allow;
  return { ...setup, allow, limits: capped(setup.limits, allowance) };
}
