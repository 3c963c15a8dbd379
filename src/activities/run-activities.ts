import { activityInfo, Context } from '@temporalio/activity';
import type { Core } from '../core/core.ts';
import { decideBySignal } from '../core/operations/approval-operations.ts';
import { passDeadlines } from '../core/run/approvals.ts';
import { openCalls } from '../core/run/conversation.ts';
import type { Lease } from '../core/run/lease.ts';
import { endCancelled, failRun, requestCancel } from '../core/run/lifecycle.ts';
import type { Budget } from '../core/run/limits.ts';
import { Problem } from '../core/run/problem.ts';
import type { Position, RunActivities, Step } from '../core/run/protocol.ts';
import { hasEnded } from '../core/run/run.ts';
import type { Transaction } from '../core/run/state.ts';
import { TURN_STEP } from '../core/run/step-claims.ts';
import { nextStep } from '../core/run/steps.ts';
import { attempt } from '../core/temporal/activity.ts';
import { type Claimant, claimRun } from './claim.ts';
import { withLease } from './lease.ts';

export interface StepWork {
  takeTurn: (lease: Lease) => Promise<void>;
  runCall: (lease: Lease, callId: string) => Promise<void>;
}

function claimantAt(at: Position, firstExecution?: string): Claimant {
  const { workflowId = '', runId = '' } = activityInfo().workflowExecution ?? {};
  return { runId: workflowId, execution: runId, at, fresh: firstExecution === runId };
}

interface StepUnderWay {
  finished: Promise<void>;
  cancelled: AbortController;
  stopping: AbortController;
}

/** Temporal tells only the newest attempt of a cancel or shutdown, so that attempt relays it to the running work. */
function relayInterruptions({ cancelled, stopping }: StepUnderWay): void {
  const activity = Context.current();
  activity.cancellationSignal.addEventListener('abort', () => {
    if (activity.cancellationDetails?.cancelRequested) cancelled.abort();
    else if (activity.cancellationDetails?.workerShutdown) stopping.abort();
  });
}

export function createRunActivities(core: Core, stepWork: StepWork): RunActivities {
  const { store, hooks } = core;

  async function takeTurn(lease: Lease): Promise<void> {
    for (const authorise of hooks.beforeTurn) await authorise(lease);
    await stepWork.takeTurn(lease);
  }

  async function runCall(lease: Lease, callId: string): Promise<void> {
    for (const authorise of hooks.beforeCall) await authorise(lease, callId);
    await stepWork.runCall(lease, callId);
  }

  // After a late heartbeat Temporal starts a second attempt. On the same worker, it awaits the first one's work.
  const underWay = new Map<string, StepUnderWay>();

  function begin({ runId, execution }: Claimant, step: string, work: (lease: Lease) => Promise<void>): StepUnderWay {
    const [cancelled, stopping] = [new AbortController(), new AbortController()];
    const signals = { cancelled: cancelled.signal, workerStopping: stopping.signal };
    const finished = withLease(core, { runId, execution, step, number: activityInfo().attempt, ...signals }, work);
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
      await claimRun(core, claimant);
      await work().catch(async (error) => {
        if (!(await store.journal.read(claimant.runId)).cancelling) throw error;
      });
      const conclude = (tx: Transaction, shared?: Budget): Answer => {
        if (tx.state.execution === claimant.execution) {
          passDeadlines(tx);
          if (tx.state.cancelling) endCancelled(tx, shared);
        }
        return answer(tx);
      };
      const goOn = (tx: Transaction): Answer | undefined => (tx.state.cancelling ? undefined : conclude(tx));
      const concluded = await store.journal.update(claimant.runId, goOn, { recent: true });
      if (concluded) return concluded;
      // Only the summary of a cancelled run needs what its sub-agents have spent.
      const shared = await store.runs.sharedBudget(claimant.runId);
      return store.journal.update(claimant.runId, (tx) => conclude(tx, shared));
    });
  }

  /** A cancelled run does not retry calls that a crash interrupted, but undo needs to know what they changed. */
  async function recoverCalls(claimant: Claimant): Promise<void> {
    const { cancelling, conversation } = await store.journal.read(claimant.runId);
    for (const { id } of openCalls(conversation).filter(({ started }) => cancelling && started)) {
      await leased(claimant, id, (lease) => runCall(lease, id));
    }
  }

  /** Journals a cancel that came from Temporal, and waits for the interrupted model call to report its cost. */
  async function stopTurn(claimant: Claimant): Promise<void> {
    await store.journal.update(claimant.runId, (tx) => {
      if (!hasEnded(tx.state.statusInfo.status)) requestCancel(tx, { kind: 'temporal', name: 'Temporal' });
    });
    await Promise.allSettled([leased(claimant, TURN_STEP, nothing)]);
  }

  function next({ state, now }: Transaction): Step {
    const step = nextStep(state);
    return step.kind === 'wait' && step.until ? { ...step, readAt: now } : step;
  }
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
      const work = async (): Promise<void> => {
        if (!error) await stopTurn(claimant);
        await recoverCalls(claimant);
        const shared = await store.runs.sharedBudget(claimant.runId);
        await store.journal.update(claimant.runId, (tx) =>
          error && !tx.state.cancelling ? failRun(tx, error, activity) : endCancelled(tx, shared),
        );
      };
      return step(claimant, work, next);
    },

    recordDecision(signal) {
      const { runId } = claimantAt(0);
      return attempt(store.redact, () =>
        decideBySignal(core, runId, signal).catch(async (error) => {
          if (!(error instanceof Problem)) throw error;
          // A reset redelivers every signal, so a decision on a settled approval is dropped without an event.
          if (error.code === 'already_settled') return;
          await store.journal.update(runId, (tx) => tx.emit('signal.refused', { cause: error.message }));
        }),
      );
    },
  };
}
