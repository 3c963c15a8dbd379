import { ApplicationFailure } from '@temporalio/activity';
import { rewindRun, setStatus } from '../domain/lifecycle.ts';
import type { Position } from '../domain/protocol.ts';
import { hasEnded } from '../domain/run.ts';
import type { Transaction } from '../domain/state.ts';
import { releaseAllSteps } from '../domain/step-claims.ts';
import { positionOf } from '../domain/steps.ts';
import { explainingKey } from '../operations/access.ts';
import { findTurnEnd } from '../store/history.ts';
import type { Store } from '../store/index.ts';

export interface ClaimServices {
  store: Store;
  /** Asks Temporal whether this execution is the one that is open for the run. */
  isOpenExecution: (runId: string, execution: string) => Promise<boolean>;
}

export interface Claimant {
  runId: string;
  execution: string;
  at: Position;
  /** Whether the execution began at the top of the workflow: a start or a continue-as-new, and not a reset. */
  fresh: boolean;
}

function handOver(tx: Transaction, execution: string): void {
  releaseAllSteps(tx);
  tx.emit('run.claimed', { execution });
}

/**
 * Makes an execution the only one that may act for its run. A reset or a terminate leaves the old execution's
 * activities alive; they fail here. An execution born of a reset takes the run back to where it stands.
 */
export async function claimRun({ store, isOpenExecution }: ClaimServices, claimant: Claimant): Promise<void> {
  const { runId, execution, at, fresh } = claimant;
  const state = await store.journal.read(runId);
  if (state.execution === execution) return;
  if (fresh) {
    return store.journal.update(runId, (tx) => {
      if (!hasEnded(tx.state.standing.status)) handOver(tx, execution);
    });
  }

  if (!(await isOpenExecution(runId, execution))) {
    throw ApplicationFailure.nonRetryable('A later execution has taken this run over.', 'superseded');
  }
  const seq = state.seq;
  const end = positionOf(state) === at ? undefined : await findTurnEnd(store.events, runId, at);
  const takeOver = (tx: Transaction): boolean => {
    if (tx.state.seq !== seq) return false;
    const { status } = tx.state.standing;
    if (end) rewindRun(tx, end);
    if (end || status === 'failed' || status === 'cancelled') setStatus(tx, 'running');
    handOver(tx, execution);
    return true;
  };
  const settled = await store.journal.update(runId, takeOver).catch(explainingKey({ store }, runId));
  if (!settled) await claimRun({ store, isOpenExecution }, claimant);
}
