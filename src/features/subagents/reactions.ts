import { isDeepStrictEqual } from 'node:util';
import type { Core } from '../../core/core.ts';
import type { Reaction } from '../../core/journal/outbox.ts';
import { SYSTEM } from '../../core/run/actor.ts';
import { finishCall } from '../../core/run/calls.ts';
import { findCall } from '../../core/run/conversation.ts';
import type { DataOf } from '../../core/run/events.ts';
import { hasUnconfirmedCalls } from '../../core/run/guard-state.ts';
import { pauseRun, requestCancel, resumeRun } from '../../core/run/lifecycle.ts';
import { limitReached } from '../../core/run/limits.ts';
import { ownQuestion } from '../../core/run/questions.ts';
import { hasEnded } from '../../core/run/run.ts';
import type { RunState, Transaction } from '../../core/run/state.ts';
import { spentByTree } from '../../core/run/tree.ts';
import { storeOutput } from '../../core/tools/result.ts';
import { reportOf } from './findings.ts';

const isLive = ({ statusInfo, cancelling }: RunState): boolean => !hasEnded(statusInfo.status) && !cancelling;
const isCancelled = ({ statusInfo, cancelling }: RunState): boolean => cancelling || statusInfo.status === 'cancelled';

/** What a sub-agent needs from a person. */
function needOf(child: RunState): DataOf<'child.waiting'> {
  const question = ownQuestion(child);
  if (question) return { childId: child.id, reason: 'answer', question: { ...question, from: child.id } };
  return { childId: child.id, reason: child.statusInfo.reason === 'approval' ? 'approval' : null, question: null };
}

/** Keeps a tree of runs consistent. Each reaction reads the current state, so a late or repeated one is harmless. */
export function familyReactions({ store, engine }: Core): Reaction[] {
  const { journal, runs } = store;

  async function change(runId: string, act: (tx: Transaction) => void): Promise<void> {
    function changes(tx: Transaction): boolean {
      const { seq } = tx.state;
      act(tx);
      return tx.state.seq > seq;
    }
    if (await journal.update(runId, changes, { wake: true })) await engine.wake(runId);
  }

  const cancel = (tx: Transaction): void => (isLive(tx.state) ? requestCancel(tx, SYSTEM) : undefined);

  async function deliverReport(child: RunState, parent: RunState): Promise<void> {
    const waiting = findCall(parent.conversation, child.setup.lineage?.callId ?? '');
    if (!waiting || waiting.result) return;
    const listed = await runs.find(child.id);
    const result = await storeOutput(store, parent.id, waiting, reportOf(child, listed ? spentByTree(listed) : child));
    const doubtful = hasUnconfirmedCalls(child.guardState);
    await change(parent.id, (tx) => {
      const call = findCall(tx.state.conversation, waiting.id);
      if (call) finishCall(tx, call, doubtful ? { ...result, code: 'child_outcome_unknown' } : result);
    });
  }

  /** A sub-agent's needs show at the root, which is the run that a person watches. */
  async function surface(child: RunState, pausedAt: string | undefined): Promise<void> {
    const need = needOf(child);
    const { status, reason, result } = child.statusInfo;
    const shared = status === 'paused' ? await runs.sharedBudget(child.id) : undefined;
    await change(child.setup.rootId, (tx) => {
      if (!isLive(tx.state)) return;
      const known = tx.state.waitingChildren.get(child.id);
      if (need.reason ? !isDeepStrictEqual(known, need) : known) tx.emit('child.waiting', need);
      // A pause from before a person last intervened in the root has already been dealt with.
      const isNews = status === 'paused' && pausedAt !== undefined && pausedAt > tx.state.guardState.steppedInAt;
      if (isNews && (reason === 'limit' || reason === 'guard' || reason === 'allowance')) {
        pauseRun(tx, reason, `The sub-agent ${child.id} is paused. ${result?.summary.split('\n')[0]}`, { shared });
      }
    });
  }

  const upwards: Reaction = {
    name: 'tell the parent',
    // A paused run's question is answered with no change of its status.
    wants: ({ type }, { setup }) => (type === 'run.status' || type === 'message.received') && setup.parentId !== null,
    async react(event, { id, setup }) {
      const [child, parent] = [await journal.read(id), await journal.read(setup.parentId as string)];
      if (isCancelled(parent)) await change(id, cancel);
      await surface(child, event.type === 'run.status' && event.data.status === 'paused' ? event.at : undefined);
      if (hasEnded(child.statusInfo.status)) await deliverReport(child, parent);
    },
  };

  function follow(tx: Transaction, parent: RunState, cause: string): void {
    const { setup, statusInfo, limits } = tx.state;
    const callId = setup.lineage?.callId;
    const forgotten =
      cause === 'run.rewound' && callId !== undefined && !findCall(parent.conversation, callId)?.waiting;
    if (isCancelled(parent) || forgotten) return cancel(tx);
    if (!isLive(tx.state) || cause !== 'run.status') return;
    if (parent.statusInfo.reason === 'person') return pauseRun(tx, 'person', 'Paused with its parent.', { by: SYSTEM });
    if (!isLive(parent) || parent.statusInfo.status === 'paused') return;
    // Whoever resumed the parent has seen the spend so far, so a child's own limit is lifted too if it is reached.
    const own = limitReached(tx.state) ? {} : setup.agent.limits;
    const raised = { ...parent.limits, ...own };
    if (!isDeepStrictEqual(raised, limits)) tx.emit('limits.changed', { limits: raised, by: SYSTEM });
    if (statusInfo.status === 'paused' && !limitReached(tx.state)) resumeRun(tx, SYSTEM);
  }

  const downwards: Reaction = {
    name: 'tell the sub-agents',
    wants: ({ type, data }) =>
      type === 'run.cancelling' ||
      type === 'run.rewound' ||
      (type === 'run.status' && (!!data.by || data.status === 'cancelled')),
    async react({ type }, { id }) {
      for (const childId of (await runs.family(id)).slice(1)) {
        const { setup } = await journal.read(childId);
        const leader = await journal.read(type === 'run.rewound' ? (setup.parentId as string) : id);
        await change(childId, (tx) => follow(tx, leader, type));
      }
    },
  };

  return [upwards, downwards];
}
