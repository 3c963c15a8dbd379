import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import type { Core } from '../core/core.ts';
import type { Position, RunActivities, Step } from '../core/run/protocol.ts';
import type { Settings } from '../core/settings.ts';
import { RUN_WORKFLOW, type ShowsContent } from '../core/temporal/engine.ts';
import type { Catalog } from '../core/tools/catalog.ts';

const WITHHELD = 'The details are in Dogged.';

/** Whoever can open Temporal sees every history in it, whatever their role and scopes in Dogged. */
export function contentRule({ temporalLabels }: Settings, isExternal: boolean): ShowsContent {
  return (scope) => (temporalLabels === 'auto' ? !isExternal && scope === null : temporalLabels === 'full');
}

function withoutContent(step: Step, catalog: Catalog): Step {
  // A model can call any name, so only that of a real tool is passed on.
  function bare<Item extends { tool: string; label: string }>(item: Item): Item {
    const name = catalog.peek(item.tool)?.name ?? 'tool';
    return { ...item, tool: name, label: name };
  }
  if (step.kind === 'act') return { ...step, calls: step.calls.map(bare) };
  if (step.kind === 'wait') return { ...step, children: step.children?.map(bare) };
  if (step.kind === 'end') return { ...step, error: step.error && { ...step.error, message: WITHHELD } };
  return step;
}

type Activity = (...input: unknown[]) => Promise<unknown>;

/** Wraps a worker's activities, so that their labels and errors tell Temporal no more than `showsContent` allows. */
export function withholdContent(activities: RunActivities, { store, catalog, engine, log }: Core): object {
  const { showsContent } = engine;
  const shown = new LRUCache<string, boolean>({ max: 10_000 });

  /** Another workflow, or a run that cannot be read just now, may belong to any scope. */
  async function isShown(runId: string | undefined): Promise<boolean> {
    if (!runId) return showsContent(undefined);
    if (!shown.has(runId)) {
      const head = await store.runs.head(runId).catch(() => undefined);
      if (head) shown.set(runId, showsContent(head.scope));
    }
    return shown.get(runId) ?? showsContent(undefined);
  }

  /** Temporal gets only a placeholder message, so the real message is journalled or logged first. */
  async function recordError({ type, message, nonRetryable }: ApplicationFailure, at?: Position): Promise<void> {
    const { activityId, activityType, workflowExecution, isLocal } = activityInfo();
    const facts = { workflowId: workflowExecution?.workflowId, activityType, code: type };
    if (!nonRetryable) return log.debug(facts, message);
    if (at === undefined) return log.warn(facts, message);
    const error = { code: type ?? 'internal_error', message };
    await activities
      .endRun({ at, error, activityId: isLocal ? undefined : activityId })
      .catch(() => log.warn(facts, message));
  }

  async function perform(activity: Activity, input: unknown[]): Promise<unknown> {
    const { workflowType, workflowExecution, activityType } = activityInfo();
    const runId = workflowType === RUN_WORKFLOW ? workflowExecution?.workflowId : undefined;
    const takesStep = runId !== undefined && activityType !== 'recordDecision';
    try {
      const result = await activity(...input);
      return takesStep && !(await isShown(runId)) ? withoutContent(result as Step, catalog) : result;
    } catch (error) {
      if (!(error instanceof ApplicationFailure) || (await isShown(runId))) throw error;
      await recordError(error, takesStep ? (input[0] as { at: Position }).at : undefined);
      const { type, nonRetryable, nextRetryDelay } = error;
      throw new ApplicationFailure(WITHHELD, type, nonRetryable, undefined, undefined, nextRetryDelay);
    }
  }

  const wrapped = Object.entries(activities).map(([name, activity]): [string, Activity] => [
    name,
    (...input) => perform(activity, input),
  ]);
  return Object.fromEntries(wrapped);
}
