import { activityInfo } from '@temporalio/activity';
import { passDeadlines } from '../domain/approvals.ts';
import { openCalls } from '../domain/conversation.ts';
import type { Lease } from '../domain/lease.ts';
import { endCancelled, failRun, requestCancel } from '../domain/lifecycle.ts';
import { Problem } from '../domain/problem.ts';
import type { Position, RunActivities, Step } from '../domain/protocol.ts';
import { hasEnded } from '../domain/run.ts';
import type { Transaction } from '../domain/state.ts';
import { nextStep } from '../domain/steps.ts';
import { attempt } from './attempt.ts';
import { type Claimant, type ClaimServices, claimRun } from './claim.ts';
import { withLease } from './lease.ts';

export interface RunActivityServices extends ClaimServices {
  takeTurn: (lease: Lease) => Promise<void>;
  runCall: (lease: Lease, callId: string) => Promise<void>;
  /** Settles an approval from a `decide` signal, by the same rules as over HTTP. */
  decideBySignal: (runId: string, signal: unknown) => Promise<void>;
}

function claimantAt(at: Position, firstExecution?: string): Claimant {
  const { workflowId = '', runId = '' } = activityInfo().workflowExecution ?? {};
  return { runId: workflowId, execution: runId, at, fresh: firstExecution === runId };
}

const turnAfter = (at: Position): string => `turn after ${at}`;

export function createRunActivities(services: RunActivityServices): RunActivities {
  const { store, takeTurn, runCall, decideBySignal } = services;
  // When a heartbeat is late, Temporal starts a second attempt beside the first. It joins it instead of paying again.
  const underWay = new Map<string, Promise<void>>();

  function leased(claimant: Claimant, task: string, work: (lease: Lease) => Promise<void>): Promise<void> {
    const key = `${claimant.execution} ${task}`;
    const running = underWay.get(key) ?? withLease(store, claimant, work).finally(() => underWay.delete(key));
    underWay.set(key, running);
    return running;
  }

  /** Every activity claims the run, does its work, and answers with the step that the journal then calls for. */
  function step<Answer extends Step>(
    claimant: Claimant,
    work: () => Promise<void>,
    answer: (tx: Transaction) => Answer,
  ): Promise<Answer> {
    return attempt(store.redact, async () => {
      await claimRun(services, claimant);
      await work().catch(async (error) => {
        if (!(await store.journal.read(claimant.runId)).cancelling) throw error;
      });
      const conclude = (tx: Transaction): Answer => {
        if (tx.state.execution === claimant.execution) {
          passDeadlines(tx);
          if (tx.state.cancelling) endCancelled(tx);
        }
        return answer(tx);
      };
      return store.journal.update(claimant.runId, conclude, { recent: true });
    });
  }

  /** A call that a crash cut off is not retried once its run is cancelled, yet undo needs to know what it changed. */
  async function recoverCalls(claimant: Claimant): Promise<void> {
    const { cancelling, conversation } = await store.journal.read(claimant.runId);
    for (const { id } of openCalls(conversation).filter(({ started }) => cancelling && started)) {
      await leased(claimant, id, (lease) => runCall(lease, id));
    }
  }

  /** A cancel from Temporal is news to the journal. Waits for the model call that it cuts short to report its cost. */
  async function stopTurn({ runId, execution, at }: Claimant): Promise<void> {
    await store.journal.update(runId, (tx) => {
      if (!hasEnded(tx.state.standing.status)) requestCancel(tx, { kind: 'temporal', name: 'Temporal' });
    });
    await Promise.allSettled([underWay.get(`${execution} ${turnAfter(at)}`)]);
  }

  const next = ({ state }: Transaction): Step => nextStep(state);
  const nothing = async (): Promise<void> => {};

  return {
    readJournal: ({ at, firstExecution }) => step(claimantAt(at, firstExecution), nothing, next),

    askModel({ at }) {
      const claimant = claimantAt(at);
      return step(claimant, () => leased(claimant, turnAfter(at), takeTurn), next);
    },

    runTool({ at, callId }) {
      const claimant = claimantAt(at);
      const work = (): Promise<void> => leased(claimant, callId, (lease) => runCall(lease, callId));
      return step(claimant, work, (tx) => ({ ...next(tx), seq: tx.state.seq }));
    },

    endRun({ at, error, activityId }) {
      const claimant = claimantAt(at);
      const activity = activityId && `${claimant.execution}/${activityId}`;
      const end = (tx: Transaction): void =>
        error && !tx.state.cancelling ? failRun(tx, error, activity) : endCancelled(tx);
      const work = async (): Promise<void> => {
        if (!error) await stopTurn(claimant);
        await recoverCalls(claimant);
        await store.journal.update(claimant.runId, end);
      };
      return step(claimant, work, next);
    },

    recordDecision(signal) {
      const { runId } = claimantAt(0);
      return attempt(store.redact, () =>
        decideBySignal(runId, signal).catch(async (error) => {
          if (!(error instanceof Problem)) throw error;
          // A reset delivers every signal again, so one that comes too late is not worth an event.
          if (error.code === 'already_settled') return;
          await store.journal.update(runId, (tx) => tx.emit('signal.refused', { cause: error.message }));
        }),
      );
    },
  };
}
