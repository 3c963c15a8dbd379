import { LRUCache } from 'lru-cache';
import type { Core } from '../../core/core.ts';
import type { HookFunctions } from '../../core/hooks.ts';
import { type Caller, hasRole, type Role, reachesScope, SYSTEM } from '../../core/run/actor.ts';
import { finishCall } from '../../core/run/calls.ts';
import { findCall } from '../../core/run/conversation.ts';
import type { Lease } from '../../core/run/lease.ts';
import { pauseRun } from '../../core/run/lifecycle.ts';
import { isAllowed } from '../../core/run/policy.ts';
import { notFound, Problem } from '../../core/run/problem.ts';
import type { Run } from '../../core/run/run.ts';
import { nextStep } from '../../core/run/steps.ts';
import { unknownTool } from '../../core/tools/catalog.ts';
import { errorResult } from '../../core/tools/result.ts';
import { dailyTotalReached } from './allowance.ts';
import { accessSettings, capped } from './settings.ts';
import { usersOf } from './user-queries.ts';

/**
 * Checks each step of a run against its user's current rights. Checking at every step, and not only at the start, means
 * that no way of creating or reviving a run bypasses the check.
 */
export function authoriseSteps(core: Core): Pick<HookFunctions, 'beforeTurn' | 'beforeCall' | 'beforeSignalDecision'> {
  const { store, catalog, rightsOf } = core;
  const access = accessSettings(core);
  // A run's user and scope never change, so they are cached to save a query at each step.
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

  async function beforeTurn(lease: Lease): Promise<void> {
    const rights = await rightsBehind(lease);
    const allowance = access.roles[rights.role];
    const spent = await dailyTotalReached(core, rights);
    if (spent || Object.keys(allowance.limits).length > 0) {
      const shared = spent ? await lease.sharedBudget() : undefined;
      await lease.update((tx) => {
        if (tx.state.cancelling || nextStep(tx.state).kind !== 'think') return;
        if (spent) pauseRun(tx, 'allowance', spent, { shared });
        const limits = capped(tx.state.limits, allowance);
        if (limits !== tx.state.limits) tx.emit('limits.changed', { limits, by: SYSTEM });
      });
    }
  }

  /** A made-up tool name is reported as unknown: it is no policy violation, and must not become a metric's label. */
  function refusalOf(tool: string, role: Role): Problem {
    return catalog.peek(tool) ? new Problem('not_allowed', `The role ${role} may not use ${tool}.`) : unknownTool(tool);
  }

  async function beforeCall(lease: Lease, callId: string): Promise<void> {
    const { role } = await rightsBehind(lease);
    const { tools } = access.roles[role];
    if (tools) {
      await lease.update((tx) => {
        const call = findCall(tx.state.conversation, callId);
        if (!call || call.started || call.result || isAllowed({ allow: [tools] }, call.tool)) return;
        finishCall(tx, call, errorResult(refusalOf(call.tool, role)));
      });
    }
  }

  async function beforeSignalDecision(): Promise<void> {
    const shared = (await usersOf(core).list({ limit: 2 })).length > 1;
    if (!shared || access.decideBySignal) return;
    throw new Problem(
      'forbidden',
      'A signal does not say who sent it. With several users it counts only if dogged.yaml sets access.decideBySignal.',
    );
  }

  return { beforeTurn, beforeCall, beforeSignalDecision };
}
