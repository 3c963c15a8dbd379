import { ApplicationFailure } from '@temporalio/activity';
import type { Core } from '../core/core.ts';
import { findTurnEnd } from '../core/journal/history.ts';
import { asKeyConflict } from '../core/operations/access.ts';
import { rewindRun, setStatus } from '../core/run/lifecycle.ts';
import type { Position } from '../core/run/protocol.ts';
import { hasEnded } from '../core/run/run.ts';
import type { Transaction } from '../core/run/state.ts';
import { releaseAllSteps } from '../core/run/step-claims.ts';
import { positionOf } from '../core/run/steps.ts';

export interface Claimant {
  runId: string;
  execution: string;
  at: Position;
  /** True after a start or a continue-as-new, and false after a reset. */
  fresh: boolean;
}

function handOver(tx: Transaction, execution: string): void {
  releaseAllSteps(tx);
  tx.emit('run.claimed', { execution });
}

/**
 * Makes a Temporal execution the only one that may write to its run. After a reset or a terminate, the old execution's
 * activities live on and fail here. After a reset, the run is also rewound to the workflow's position.
 */
export async function claimRun({ store, engine }: Pick<Core, 'store' | 'engine'>, claimant: Claimant): Promise<void> {
  const { runId, execution, at, fresh } = claimant;
  const state = await store.journal.read(runId);
  if (state.execution === execution) return;
  if (fresh) {
    return store.journal.update(runId, (tx) => {
      if (!hasEnded(tx.state.statusInfo.status)) handOver(tx, execution);
    });
  }

  if (!(await engine.isOpenExecution(runId, execution))) {
    throw ApplicationFailure.nonRetryable('A later execution has taken this run over.', 'superseded');
  }
  const seq = state.seq;
  const end = positionOf(state) === at ? undefined : await findTurnEnd(store.events, runId, at);
  const takeOver = (tx: Transaction): boolean => {
    if (tx.state.seq !== seq) return false;
    const { status } = tx.state.statusInfo;
    if (end) rewindRun(tx, end);
    if (end || status === 'failed' || status === 'cancelled') setStatus(tx, 'running');
    handOver(tx, execution);
    return true;
  };
  const settled = await store.journal.update(runId, takeOver).catch(asKeyConflict({ store }, runId));
  if (!settled) await claimRun({ store, engine }, claimant);
}
