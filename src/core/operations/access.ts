import { z } from 'zod';
import type { Core } from '../core.ts';
import { isUniqueViolation } from '../journal/errors.ts';
import { hasRole, reachesScope } from '../run/actor.ts';
import { syncStatus } from '../run/lifecycle.ts';
import { conflict, forbidden, ifProblem, notFound, type Problem } from '../run/problem.ts';
import { type OwnRun, Run } from '../run/run.ts';
import { runOf, type Transaction } from '../run/state.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { OperationContext } from './operation.ts';

export const Scope = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,63}$/, 'use lower-case letters, digits, "_" and "-", 64 at most');

export const RunView = Run.extend({
  temporalUrl: z.string().nullable().describe("The run's page in Temporal UI, for unconfined approvers and owners."),
});
export type RunView = z.infer<typeof RunView>;

/** Temporal UI knows no roles or scopes, so only unscoped approvers and owners get a link to it. */
export function viewOf({ engine, caller }: Pick<OperationContext, 'engine' | 'caller'>, run: Run): RunView {
  const mayOpen = caller.scopes === null && hasRole(caller, 'approver');
  return { ...run, temporalUrl: mayOpen ? engine.pageOf(run.id) : null };
}

/** Steering a run, by a message or a resume, uses the rights of the run's user. Stopping a run does not. */
export type Need = 'see' | 'stop' | 'steer';

/** A run outside the caller's scopes is reported as not found, so that its existence is not revealed. */
export async function assertMay(
  { store, rightsOf, caller }: OperationContext,
  runId: string,
  need: Need,
): Promise<void> {
  const head = await store.runs.head(runId);
  if (!head || !reachesScope(caller, head.scope)) throw notFound('run', runId);
  if (need === 'see' || head.user === caller.user) return;
  const outranking = need === 'steer' && (await rightsOf(head.user).catch(ifProblem))?.role === 'owner';
  const least = outranking ? 'owner' : 'approver';
  if (hasRole(caller, least)) return;
  throw forbidden(`The run belongs to ${head.user}, so this needs the role ${least}.`);
}

export function assertVisible(context: OperationContext, runId: string): Promise<void> {
  return assertMay(context, runId, 'see');
}

export async function getRun(context: OperationContext, runId: string): Promise<RunView> {
  const run = await context.store.runs.find(runId);
  if (!run || !reachesScope(context.caller, run.scope)) throw notFound('run', runId);
  return viewOf(context, run);
}

/** The scope that a request is about. A caller who is confined to one need not name it. */
export function scopeFor({ caller }: OperationContext, named: string | undefined): string | null {
  const scope = named ?? (caller.scopes?.length === 1 ? caller.scopes[0] : undefined) ?? null;
  if (reachesScope(caller, scope)) return scope;
  throw forbidden(`scope: name one of ${caller.scopes?.join(', ')}.`);
}

export function workspaceFor(context: OperationContext, scope: string | undefined): Promise<Workspace> {
  return context.workspaces.open(scopeFor(context, scope));
}

export async function keyConflict(
  { store }: Pick<Core, 'store'>,
  { scope, key }: Pick<Run, 'scope' | 'key'>,
): Promise<Problem | undefined> {
  const runId = key === null ? undefined : await store.runs.holderOfKey(scope, key);
  if (!runId) return undefined;
  return conflict('key_in_use', `The unfinished run ${runId} holds the key ${JSON.stringify(key)}.`, {
    details: { runId },
  });
}

/** For `catch` on an update that may revive an ended run: reports a conflict if another run now holds its key. */
export function asKeyConflict({ store }: Pick<Core, 'store'>, runId: string): (error: unknown) => Promise<never> {
  return async (error) => {
    if (!isUniqueViolation(error)) throw error;
    const { setup } = await store.journal.read(runId);
    throw (await keyConflict({ store }, setup)) ?? error;
  };
}

/** Applies `act` to a run and wakes its workflow. Returns the run as it was just after the change. */
export async function actOnRun(
  context: OperationContext,
  runId: string,
  act: (tx: Transaction) => void,
  need: Need = 'steer',
): Promise<RunView> {
  await assertMay(context, runId, need);
  function decide(tx: Transaction): OwnRun {
    act(tx);
    syncStatus(tx);
    return runOf(tx.state);
  }
  const run = await context.store.journal.update(runId, decide, { wake: true }).catch(asKeyConflict(context, runId));
  await context.engine.wake(runId);
  const [whole] = await context.store.runs.withSubAgents([run]);
  return viewOf(context, whole as Run);
}
