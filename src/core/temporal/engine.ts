import { setTimeout as sleep } from 'node:timers/promises';
import { type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import type { Logger } from 'pino';
import type { Store } from '../journal/index.ts';
import { WAKE_SIGNAL } from '../run/protocol.ts';
import { hasEnded } from '../run/run.ts';
import type { RunState } from '../run/state.ts';
import { positionOf } from '../run/steps.ts';
import { oneLine } from '../run/text.ts';
import { hashOf } from '../workspace/hashes.ts';
import type { Temporal } from './client.ts';
import { attributesOf, hasSearchAttributes } from './search-attributes.ts';

export const RUN_WORKFLOW = 'agentRun';

/** How long a request waits for a wake to reach Temporal before it responds anyway. */
const WAKE_PATIENCE_MS = 1000;

/** Whether Temporal may see the goals, arguments and error messages of a scope. Undefined is an unknown scope. */
export type ShowsContent = (scope: string | null | undefined) => boolean;

function ifNoWorkflow(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}

/** Temporal UI renders summaries as Markdown. */
const asPlainMarkdown = (text: string): string => text.replace(/[\\`*_[\]<>!#|]/g, '\\$&');

export type Engine = Awaited<ReturnType<typeof createEngine>>;

/** The Temporal operations that runs need. */
export async function createEngine(
  { client, taskQueue, namespace, uiUrl }: Temporal,
  store: Store,
  log: Logger,
  publicUrl: string,
  showsContent: ShowsContent,
) {
  const searchable = await hasSearchAttributes(client);

  /** The run's latest execution, if Temporal knows of any. */
  const describe = (runId: string): Promise<WorkflowExecutionDescription | undefined> =>
    client.workflow.getHandle(runId).describe().catch(ifNoWorkflow);

  async function signalWithStart(state: RunState): Promise<void> {
    const { goal, agent, scope } = state.setup;
    const title = showsContent(scope) ? goal : agent.name;
    await client.workflow.signalWithStart(RUN_WORKFLOW, {
      workflowId: state.id,
      taskQueue,
      args: [{ at: positionOf(state) }],
      signal: WAKE_SIGNAL,
      // After a crash, another worker takes over the workflow task within this time.
      workflowTaskTimeout: '5s',
      // Queued tasks are shared fairly between users. The name is hashed because a key may be 64 bytes at most.
      priority: { fairnessKey: hashOf(state.setup.user) },
      staticSummary: asPlainMarkdown(oneLine(title, 80)),
      staticDetails: `[Open in the Dogged console](${publicUrl}/runs/${state.id})\n\n${asPlainMarkdown(oneLine(title, 1000))}`,
      typedSearchAttributes: searchable ? attributesOf(state.setup) : undefined,
    });
  }

  /** Like `wake`, but waits for the delivery and throws if it fails. */
  async function deliverWake(runId: string): Promise<void> {
    const state = await store.journal.read(runId);
    const { seq, cancelling, statusInfo } = state;
    const isCancelled = cancelling || statusInfo.status === 'cancelled';
    const needsWorkflow = !cancelling || (await describe(runId))?.status.name !== 'RUNNING';
    if (needsWorkflow && !hasEnded(state.statusInfo.status)) await signalWithStart(state);
    // Unlike a signal, this reaches a workflow that is between retries, and it shows as Canceled in Temporal UI.
    if (isCancelled) await client.workflow.getHandle(runId).cancel().catch(ifNoWorkflow);
    await store.runs.markWoken(runId, seq);
  }

  return {
    showsContent,
    deliverWake,
    /**
     * Has the run's workflow look at the journal, and starts one where none is open. It never fails and never takes
     * long: a wake that does not get through stays recorded in the store and is sent later.
     */
    async wake(runId: string): Promise<void> {
      const delivery = deliverWake(runId).catch((error) =>
        log.warn({ runId, err: error }, 'A run could not be woken yet.'),
      );
      await Promise.race([delivery, sleep(WAKE_PATIENCE_MS, undefined, { ref: false })]);
    },
    describe,
    async isOpenExecution(runId: string, execution: string): Promise<boolean> {
      const workflow = await describe(runId);
      return workflow?.runId === execution && workflow.status.name === 'RUNNING';
    },
    /** The run's page in Temporal UI, where its address is known. */
    pageOf: (runId: string): string | null =>
      uiUrl ? `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows/${runId}` : null,
  };
}
