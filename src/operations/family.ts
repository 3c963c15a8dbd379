import { isDeepStrictEqual } from 'node:util';
import { SYSTEM } from '../domain/actor.ts';
import { finishCall } from '../domain/calls.ts';
import { hasDoubts } from '../domain/conduct.ts';
import { findCall } from '../domain/conversation.ts';
import type { DataOf } from '../domain/events.ts';
import { reportOf } from '../domain/findings.ts';
import { pauseRun, requestCancel, resumeRun } from '../domain/lifecycle.ts';
import { limitReached } from '../domain/limits.ts';
import { ownQuestion } from '../domain/questions.ts';
import { hasEnded } from '../domain/run.ts';
import type { RunState, Transaction } from '../domain/state.ts';
import { spentByTree } from '../domain/tree.ts';
import type { Reaction } from '../store/outbox.ts';
import { storeOutput } from '../tools/result.ts';
import type { Services } from './services.ts';

const isLive = ({ standing, cancelling }: RunState): boolean => !hasEnded(standing.status) && !cancelling;
const isCancelled = ({ standing, cancelling }: RunState): boolean => cancelling || standing.status === 'cancelled';

/** What a sub-agent needs from a person. */
function needOf(child: RunState): DataOf<'child.waiting'> {
  const question = ownQuestion(child);
  if (question) return { childId: child.id, reason: 'answer', question: { ...question, from: child.id } };
  return { childId: child.id, reason: child.standing.reason === 'approval' ? 'approval' : null, question: null };
}

/** Keeps a tree of runs in step. Each reaction goes by how the runs stand now, so a late or repeated one does no harm. */
export function familyReactions({ store, engine }: Services): Reaction[] {
  const { journal, runs } = store;

  async function change(runId: string, act: (tx: Transaction) => void): Promise<void> {
    const changed = await journal.update(
      runId,
      (tx) => {
        const { seq } = tx.state;
        act(tx);
        return tx.state.seq > seq;
      },
      { wake: true },
    );
    if (changed) await engine.wake(runId);
  }

  const cancel = (tx: Transaction): void => (isLive(tx.state) ? requestCancel(tx, SYSTEM) : undefined);

  async function deliverReport(child: RunState, parent: RunState): Promise<void> {
    const waiting = findCall(parent.conversation, child.setup.lineage?.callId ?? '');
    if (!waiting || waiting.result) return;
    const listed = await runs.find(child.id);
    const result = await storeOutput(store, parent.id, waiting, reportOf(child, listed ? spentByTree(listed) : child));
    const doubtful = hasDoubts(child.conduct);
    await change(parent.id, (tx) => {
      const call = findCall(tx.state.conversation, waiting.id);
      if (call) finishCall(tx, call, doubtful ? { ...result, code: 'child_outcome_unknown' } : result);
    });
  }

  /** A sub-agent's needs show at the root, which is the run that a person watches. */
  async function surface(child: RunState, pausedAt: string | undefined): Promise<void> {
    const need = needOf(child);
    const { status, reason, result } = child.standing;
    const shared = status === 'paused' ? await runs.sharedBudget(child.id) : undefined;
    await change(child.setup.rootId, (tx) => {
      if (!isLive(tx.state)) return;
      const known = tx.state.waitingChildren.get(child.id);
      if (need.reason ? !isDeepStrictEqual(known, need) : known) tx.emit('child.waiting', need);
      // A pause from before the root was last resumed has been dealt with.
      const isNews = status === 'paused' && pausedAt !== undefined && pausedAt > tx.state.conduct.steppedInAt;
      if (isNews && (reason === 'limit' || reason === 'guard' || reason === 'allowance')) {
        pauseRun(tx, reason, `The sub-agent ${child.id} is paused. ${result?.summary.split('\n')[0]}`, { shared });
      }
    });
  }

  const upwards: Reaction = {
    name: 'tell the parent',
    wants: ({ type }, { setup }) => type === 'run.status' && setup.parentId !== null,
    async react(event, { id, setup }) {
      const [child, parent] = [await journal.read(id), await journal.read(setup.parentId as string)];
      if (isCancelled(parent)) await change(id, cancel);
      await surface(child, event.type === 'run.status' && event.data.status === 'paused' ? event.at : undefined);
      if (hasEnded(child.standing.status)) await deliverReport(child, parent);
    },
  };

  function follow(tx: Transaction, parent: RunState, cause: string): void {
    const { setup, standing, limits } = tx.state;
    const callId = setup.lineage?.callId;
    const forgotten =
      cause === 'run.rewound' && callId !== undefined && !findCall(parent.conversation, callId)?.waiting;
    if (isCancelled(parent) || forgotten) return cancel(tx);
    if (!isLive(tx.state) || cause !== 'run.status') return;
    if (parent.standing.reason === 'person') return pauseRun(tx, 'person', 'Paused with its parent.', { by: SYSTEM });
    if (!isLive(parent) || parent.standing.status === 'paused') return;
    // Whoever resumed the parent has seen the account, so a limit of the child's own that is reached gives way too.
    const own = limitReached(tx.state) ? {} : setup.agent.limits;
    const raised = { ...parent.limits, ...own };
    if (!isDeepStrictEqual(raised, limits)) tx.emit('limits.changed', { limits: raised, by: SYSTEM });
    if (standing.status === 'paused' && !limitReached(tx.state)) resumeRun(tx, SYSTEM);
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
