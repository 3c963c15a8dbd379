import type { Logger } from 'pino';
import { failRun } from '../../domain/lifecycle.ts';
import { hasEnded, UNFINISHED } from '../../domain/run.ts';
import type { Store } from '../../store/index.ts';
import { type Repeating, repeat } from '../repeat.ts';
import type { Temporal } from './connect.ts';
import { RUN_WORKFLOW, type TemporalEngine } from './engine.ts';

const SWEEP_MS = 2000;
const FULL_SWEEP_MS = 600_000;
/** Temporal's lists lag behind its workflows, and its clock may differ from ours. */
const OVERLAP_MS = 15_000;
const BROKEN_OFF = new Set(['TERMINATED', 'TIMED_OUT', 'FAILED']);

/** The store and Temporal are two writes. This mends whatever a crash, or a person in Temporal UI, left between them. */
export function startReconciler({ client }: Temporal, engine: TemporalEngine, store: Store, log: Logger): Repeating {
  async function workflowIds(condition: string, signal: AbortSignal): Promise<Set<string>> {
    const query = `WorkflowType = '${RUN_WORKFLOW}' AND ${condition}`;
    return client.withAbortSignal(signal, async () => {
      const ids = new Set<string>();
      for await (const { workflowId } of client.workflow.list({ query })) ids.add(workflowId);
      return ids;
    });
  }

  /** An unfinished run with no open workflow gets one, unless someone ended its workflow on purpose. */
  async function reconcile(runId: string): Promise<void> {
    const head = await store.runs.head(runId);
    if (!head || hasEnded(head.status)) return;
    const workflow = await engine.describe(runId);
    if (workflow?.status.name === 'RUNNING') return;
    const ended = await store.journal.update(runId, (tx) => {
      const { execution, cancelling } = tx.state;
      // An execution that was ended before it claimed the run counts too, but not one from before a resume.
      const isCurrent = workflow?.runId === execution || Number(workflow?.closeTime) > Date.parse(tx.state.updatedAt);
      if (!workflow || !isCurrent || cancelling || !BROKEN_OFF.has(workflow.status.name)) return false;
      const message = `The workflow was ended in Temporal (${workflow.status.name}). Resume the run to carry on.`;
      failRun(tx, { code: 'workflow_ended', message });
      return true;
    });
    if (!ended) await engine.deliverWake(runId);
  }

  async function each(
    runIds: Iterable<string>,
    signal: AbortSignal,
    mend: (runId: string) => Promise<void>,
  ): Promise<void> {
    for (const runId of runIds) {
      await client
        .withAbortSignal(signal, () => mend(runId))
        .catch((error) => {
          if (!signal.aborted) log.warn({ runId, err: error }, 'A run could not be reconciled yet.');
        });
      if (signal.aborted) return;
    }
  }

  let sweptAt = Date.now();
  let nextFullSweep = 0;
  return repeat(log, 'Reconciling runs with Temporal', SWEEP_MS, async (signal) => {
    const now = Date.now();
    await each(await store.runs.unwoken(new Date(now - SWEEP_MS).toISOString()), signal, (runId) =>
      engine.deliverWake(runId),
    );
    const since = new Date(sweptAt - OVERLAP_MS).toISOString();
    const cutShort = `ExecutionStatus IN ('Terminated', 'TimedOut', 'Failed', 'Canceled') AND CloseTime > '${since}'`;
    await each(await workflowIds(cutShort, signal), signal, reconcile);
    sweptAt = now;
    if (now < nextFullSweep) return;
    const unfinished = await store.runs.ids({ status: UNFINISHED });
    const open = await workflowIds("ExecutionStatus = 'Running'", signal);
    await each(
      unfinished.filter((id) => !open.has(id)),
      signal,
      reconcile,
    );
    nextFullSweep = now + FULL_SWEEP_MS;
  });
}
