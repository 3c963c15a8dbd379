import type { Core } from '../core.ts';
import type { CallContext } from '../tools/tool.ts';
import type { OperationContext } from './operation.ts';

/** The context in which a run's call uses operations: its user's rights as they are now, within the run's scope. */
export async function asAgent(
  core: Core,
  { runId, user, scope, signal, idempotencyKey }: CallContext,
): Promise<OperationContext> {
  const rights = await core.rightsOf(user);
  const scopes = scope === null ? rights.scopes : [scope].filter((name) => rights.scopes?.includes(name) ?? true);
  return { ...core, caller: { ...rights, scopes, agent: { runId } }, signal, idempotencyKey };
}
