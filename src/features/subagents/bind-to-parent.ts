import type { OperationContext } from '../../core/operations/operation.ts';
import type { Conversation } from '../../core/run/conversation.ts';
import { hasUnconfirmedCalls } from '../../core/run/guard-state.ts';
import { lesser } from '../../core/run/limits.ts';
import { conflict, type Problem } from '../../core/run/problem.ts';
import { type RunSetup, UNFINISHED } from '../../core/run/run.ts';

/** The budget check reads a whole tree of runs, so the tree's size is bounded. */
const LARGEST_TREE = 1000;

function tooMany(message: string): Problem {
  return conflict('too_many_agents', message, { hint: 'Do this part yourself, or wait for those at work.' });
}

/** Parallel calls would each see room for one more sub-agent, so earlier open calls of the turn are counted too. */
function delegationsBefore({ latest }: Conversation, callId: string | undefined): number {
  const open = latest?.calls.filter(({ tool, result }) => tool === 'delegate' && !result) ?? [];
  const position = open.findIndex(({ id }) => id === callId);
  return Math.max(position, 0);
}

/**
 * Makes any run that an agent starts, by whatever tool, a child of the agent's run: the same user, scope and budget, no
 * more tools and no fewer approvals. A run that a person starts is returned unchanged.
 */
export async function bindToParent(
  { store, caller }: OperationContext,
  setup: RunSetup,
  callId?: string,
): Promise<RunSetup> {
  const parentId = caller.agent?.runId;
  if (!parentId) return setup;
  const { setup: parent, guardState, conversation } = await store.journal.read(parentId);
  const { guards, rootId } = parent;

  const depth = (parent.lineage?.depth ?? 0) + 1;
  if (depth > guards.depth)
    throw tooMany(`Sub-agents may be ${guards.depth} levels deep, and this run is at the last.`);
  const unfinished = await store.runs.ids({ parentId, status: UNFINISHED });
  if (Math.max(delegationsBefore(conversation, callId), unfinished.length) >= guards.breadth)
    throw tooMany(`A run may have ${guards.breadth} sub-agents at once.`);
  if ((await store.runs.ids({ rootId })).length >= LARGEST_TREE)
    throw tooMany(`One goal may use ${LARGEST_TREE} runs in all.`);

  await store.journal.update(parentId, (tx) => tx.state.guardState.delegated || tx.emit('run.delegating', {}));
  return {
    ...setup,
    parentId,
    rootId,
    lineage: { depth, callId, restricted: guardState.restricted, wary: hasUnconfirmedCalls(guardState) },
    user: parent.user,
    scope: parent.scope,
    metadata: { ...setup.metadata, ...parent.metadata },
    allow: [...setup.allow, ...parent.allow],
    ask: [...setup.ask, ...parent.ask],
    approvalSeconds: lesser(setup.approvalSeconds, parent.approvalSeconds),
    unattended: setup.unattended || parent.unattended,
    guards,
    trial: parent.trial,
  };
}
