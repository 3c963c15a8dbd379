import { activityInfo, Context } from '@temporalio/activity';
import type { Logger } from 'pino';
import { passDeadlines } from '../domain/approvals.ts';
import { openCalls } from '../domain/conversation.ts';
import type { Lease } from '../domain/lease.ts';
import { endCancelled, failRun, requestCancel } from '../domain/lifecycle.ts';
import { Problem } from '../domain/problem.ts';
import type { Position, RunActivities, Step } from '../domain/protocol.ts';
import { hasEnded } from '../domain/run.ts';
import type { Transaction } from '../domain/state.ts';
import { TURN_STEP } from '../domain/step-claims.ts';
import { nextStep } from '../domain/steps.ts';
import { attempt } from './attempt.ts';
import { type Claimant, type ClaimServices, claimRun } from './claim.ts';
import { withLease } from './lease.ts';

export interface RunActivityServices extends ClaimServices {
  log: Logger;
  takeTurn: (lease: Lease) => Promise<void>;
  runCall: (lease: Lease, callId: string) => Promise<void>;
  /** Settles an approval from a `decide` signal, by the same rules as over HTTP. */
  decideBySignal: (runId: string, signal: unknown) => Promise<void>;
}

function claimantAt(at: Position, firstExecution?: string): Claimant {
  const { workflowId = '', runId = '' } = activityInfo().workflowExecution ?? {};
  return { runId: workflowId, execution: runId, at, fresh: firstExecution === runId };
}

/** The work on a step, and the ways to interrupt it. */
interface StepUnderWay {
  finished: Promise<void>;
  cancelled: AbortController;
  stopping: AbortController;
}

/** Temporal tells only its newest attempt of a cancel or a shutdown, so each attempt that joins must pass them on. */
function relayInterruptions({ cancelled, stopping }: StepUnderWay): void {
  const activity = Context.current();
  activity.cancellationSignal.addEventListener('abort', () => {
    if (activity.cancellationDetails?.cancelRequested) cancelled.abort();
    else if (activity.cancellationDetails?.workerShutdown) stopping.abort();
  });
}

export function createRunActivities(services: RunActivityServices): RunActivities {
  const { store, takeTurn, runCall, decideBySignal } = services;
  // When a heartbeat is late, Temporal starts a second attempt beside the first. On the same worker, it joins the first.
  const underWay = new Map<string, StepUnderWay>();

  function begin({ runId, execution }: Claimant, step: string, work: (lease: Lease) => Promise<void>): StepUnderWay {
    const [cancelled, stopping] = [new AbortController(), new AbortController()];
    const signals = { cancelled: cancelled.signal, workerStopping: stopping.signal };
    const finished = withLease(services, { runId, execution, step, number: activityInfo().attempt, ...signals }, work);
    return { finished, cancelled, stopping };
  }

  function leased(claimant: Claimant, name: string, work: (lease: Lease) => Promise<void>): Promise<void> {
    const key = `${claimant.execution} ${name}`;
    const joined = underWay.get(key);
    const running = joined ?? begin(claimant, name, work);
    underWay.set(key, running);
    relayInterruptions(running);
    return joined ? joined.finished : running.finished.finally(() => underWay.delete(key));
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
  async function stopTurn(claimant: Claimant): Promise<void> {
    await store.journal.update(claimant.runId, (tx) => {
      if (!hasEnded(tx.state.standing.status)) requestCancel(tx, { kind: 'temporal', name: 'Temporal' });
    });
    await Promise.allSettled([leased(claimant, TURN_STEP, nothing)]);
  }

  const next = ({ state }: Transaction): Step => nextStep(state);
  const nothing = async (): Promise<void> => {};

  return {
    readJournal: ({ at, firstExecution }) => step(claimantAt(at, firstExecution), nothing, next),

    askModel({ at }) {
      const claimant = claimantAt(at);
      return step(claimant, () => leased(claimant, TURN_STEP, takeTurn), next);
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
