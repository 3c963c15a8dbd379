import type { WorkflowExecutionInfo } from '@temporalio/client';
import type { Core } from '../../core/core.ts';
import type { Job } from '../../core/feature.ts';
import { failRun } from '../../core/run/lifecycle.ts';
import { hasEnded, UNFINISHED } from '../../core/run/run.ts';
import { RUN_WORKFLOW } from '../../core/temporal/engine.ts';

const SWEEP_MS = 2000;
const FULL_SWEEP_MS = 600_000;
/** Temporal's lists lag behind its workflows. */
const OVERLAP_MS = 15_000;
const CUT_SHORT = "ExecutionStatus IN ('Terminated', 'TimedOut', 'Failed', 'Canceled')";
const BROKEN_OFF = new Set(['TERMINATED', 'TIMED_OUT', 'FAILED']);

/** The store and Temporal share no transaction. This repairs mismatches left by a crash or by use of Temporal UI. */
export function reconciler({ temporal: { client }, engine, store, log }: Core): Job {
  function list(condition: string, signal: AbortSignal, limit = Infinity): Promise<WorkflowExecutionInfo[]> {
    const query = `WorkflowType = '${RUN_WORKFLOW}' AND ${condition}`;
    return client.withAbortSignal(signal, async () => {
      const found: WorkflowExecutionInfo[] = [];
      for await (const workflow of client.workflow.list({ query })) if (found.push(workflow) >= limit) break;
      return found;
    });
  }

  /** An unfinished run with no open workflow gets one, unless someone ended its workflow on purpose. */
  async function reconcile(runId: string): Promise<void> {
    const head = await store.runs.head(runId);
    if (!head || hasEnded(head.status)) return;
    const isWakeOwed = (await store.runs.unwoken()).includes(runId);
    const workflow = await engine.describe(runId);
    if (workflow?.status.name === 'RUNNING') return;
    const ended = await store.journal.update(runId, (tx) => {
      const { execution, cancelling } = tx.state;
      // An execution that was ended before it claimed the run counts too, unless the run has news that it never got.
      const isCurrent = workflow?.runId === execution || (!isWakeOwed && tx.state.seq === head.seq);
      if (!workflow || !isCurrent || cancelling || !BROKEN_OFF.has(workflow.status.name)) return false;
      const message = `The workflow was ended in Temporal (${workflow.status.name}). Resume the run to carry on.`;
      failRun(tx, { code: 'workflow_ended', message });
      return true;
    });
    if (!ended) await engine.deliverWake(runId);
  }

  async function each(runIds: string[], signal: AbortSignal, mend: (runId: string) => Promise<void>): Promise<void> {
    for (const runId of runIds) {
      if (signal.aborted) return;
      await client
        .withAbortSignal(signal, () => mend(runId))
        .catch((error) => {
          if (!signal.aborted) log.warn({ runId, err: error }, 'A run could not be reconciled yet.');
        });
    }
  }

  let unwoken = new Set<string>();
  /** The process that stored the news gets one sweep's time to deliver the wake itself. */
  async function wakeTheForgotten(signal: AbortSignal): Promise<void> {
    const before = unwoken;
    unwoken = new Set(await store.runs.unwoken());
    const forgotten = [...unwoken].filter((id) => before.has(id));
    await each(forgotten, signal, engine.deliverWake);
  }

  /** The latest close time seen, by Temporal's clock. */
  let lastClose: number | undefined;
  /** Executions that have been dealt with, and are still listed. */
  let mended = new Set<string>();
  async function mendTheCutShort(signal: AbortSignal): Promise<void> {
    const newest = (workflows: WorkflowExecutionInfo[]): number =>
      workflows.reduce((time, { closeTime }) => Math.max(time, closeTime?.getTime() ?? 0), lastClose ?? 0);
    // Starts from the latest close, which Temporal lists first. The first full sweep covers the earlier ones.
    lastClose ??= newest(await list(CUT_SHORT, signal, 1));
    const since = new Date(Math.max(lastClose - OVERLAP_MS, 1000)).toISOString();
    const workflows = await list(`${CUT_SHORT} AND CloseTime > '${since}'`, signal);
    const news = workflows.filter(({ runId }) => !mended.has(runId));
    for (const { workflowId, runId } of news)
      await each([workflowId], signal, (id) => reconcile(id).then(() => void mended.add(runId)));
    mended = new Set(workflows.map(({ runId }) => runId).filter((runId) => mended.has(runId)));
    lastClose = newest(workflows);
  }

  let nextFullSweep = 0;
  async function run(signal: AbortSignal): Promise<void> {
    await wakeTheForgotten(signal);
    await mendTheCutShort(signal);
    if (performance.now() < nextFullSweep) return;
    const unfinished = await store.runs.ids({ status: UNFINISHED });
    const open = new Set((await list("ExecutionStatus = 'Running'", signal)).map(({ workflowId }) => workflowId));
    const stranded = unfinished.filter((id) => !open.has(id));
    await each(stranded, signal, reconcile);
    nextFullSweep = performance.now() + FULL_SWEEP_MS;
  }

  return { name: 'Reconciling runs with Temporal', everyMs: SWEEP_MS, run };
}
