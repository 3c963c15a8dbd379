import { timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { RunActivityServices } from '../../activities/run-activities.ts';
import type { Authenticate } from '../../api/auth.ts';
import { capped } from '../../domain/access-settings.ts';
import { type Caller, hasRole, OWNER, type Role, reachesScope, SYSTEM } from '../../domain/actor.ts';
import { finishCall } from '../../domain/calls.ts';
import { findCall } from '../../domain/conversation.ts';
import type { Lease } from '../../domain/lease.ts';
import { pauseRun } from '../../domain/lifecycle.ts';
import { isAllowed } from '../../domain/policy.ts';
import { notFound, Problem } from '../../domain/problem.ts';
import type { Run } from '../../domain/run.ts';
import { nextStep } from '../../domain/steps.ts';
import { dailyTotalReached } from '../../operations/allowance.ts';
import type { Services } from '../../operations/services.ts';
import type { Store } from '../../store/index.ts';
import { hashOfToken } from '../../store/tokens.ts';
import { unknownTool } from '../../tools/catalog.ts';
import { errorResult } from '../../tools/result.ts';

/** The owner's own token is never stored, so it works whatever the database holds. */
export function authenticator({ tokens }: Store, ownerToken: string): Authenticate {
  const ownerHash = Buffer.from(hashOfToken(ownerToken));
  return async (token) =>
    timingSafeEqual(Buffer.from(hashOfToken(token)), ownerHash) ? OWNER : tokens.holderOf(token);
}

/**
 * Holds each step of a run to its user's rights as they are now. The check is here, and not only where runs begin, so
 * that no way of making or reviving a run gets past it.
 */
export function withinRights(services: Services, steps: RunActivityServices): RunActivityServices {
  const { store, catalog, access, rightsOf } = services;
  // Neither ever changes, and a step should not pay a query for them.
  const origins = new LRUCache<string, Pick<Run, 'user' | 'scope'>>({
    max: 10_000,
    fetchMethod: (runId) => store.runs.head(runId),
    ignoreFetchAbort: true,
  });

  /** Throws, which fails the run, where its user could not start such a run now. */
  async function rightsBehind({ runId }: Lease): Promise<Caller> {
    const origin = await origins.fetch(runId);
    if (!origin) throw notFound('run', runId);
    const { user, scope } = origin;
    const rights = await rightsOf(user);
    if (!hasRole(rights, 'member')) throw new Problem('no_rights', `The user ${user} may no longer run agents.`);
    if (!reachesScope(rights, scope)) throw new Problem('no_rights', `The run is now outside the scopes of ${user}.`);
    return rights;
  }

  async function takeTurn(lease: Lease): Promise<void> {
    const rights = await rightsBehind(lease);
    const allowance = access.roles[rights.role];
    const spent = await dailyTotalReached(services, rights);
    if (spent || Object.keys(allowance.limits).length > 0) {
      const shared = spent ? await lease.sharedBudget() : undefined;
      await lease.update((tx) => {
        if (tx.state.cancelling || nextStep(tx.state).kind !== 'think') return;
        if (spent) pauseRun(tx, 'allowance', spent, { shared });
        const limits = capped(tx.state.limits, allowance);
        if (limits !== tx.state.limits) tx.emit('limits.changed', { limits, by: SYSTEM });
      });
    }
    return steps.takeTurn(lease);
  }

  /** Only a tool that exists is forbidden: a made-up name is no trespass, and must not become a metric's label. */
  function refusalOf(tool: string, role: Role): Problem {
    return catalog.peek(tool) ? new Problem('not_allowed', `The role ${role} may not use ${tool}.`) : unknownTool(tool);
  }

  async function runCall(lease: Lease, callId: string): Promise<void> {
    const { role } = await rightsBehind(lease);
    const { tools } = access.roles[role];
    if (tools) {
      await lease.update((tx) => {
        const call = findCall(tx.state.conversation, callId);
        if (!call || call.started || call.result || isAllowed({ allow: [tools] }, call.tool)) return;
        finishCall(tx, call, errorResult(refusalOf(call.tool, role)));
      });
    }
    return steps.runCall(lease, callId);
  }

  async function decideBySignal(runId: string, signal: unknown): Promise<void> {
    const shared = (await store.users.list({ limit: 2 })).length > 1;
    if (!shared || access.decideBySignal) return steps.decideBySignal(runId, signal);
    throw new Problem(
      'forbidden',
      'A signal does not say who sent it. With several users it counts only if dogged.yaml sets access.decideBySignal.',
    );
  }

  return { ...steps, takeTurn, runCall, decideBySignal };
}
