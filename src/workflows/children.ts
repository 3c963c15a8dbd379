import { defineSearchAttributeKey, WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { startChild, workflowInfo } from '@temporalio/workflow';
import type { Child, StepOf } from '../core/run/protocol.ts';

const AGENT = defineSearchAttributeKey('DoggedAgent', 'KEYWORD');

/** A child is detached. Its result and its cancel go through the journal, so they survive the parent's reset. */
async function start({ id, agent, label }: Child): Promise<void> {
  const { workflowType, taskTimeoutMs, typedSearchAttributes: inherited } = workflowInfo();
  const attributes = inherited.getAll().filter(({ key }) => key.name.startsWith('Dogged'));
  try {
    await startChild(workflowType, {
      workflowId: id,
      args: [{ at: 0 }],
      parentClosePolicy: 'ABANDON',
      cancellationType: 'ABANDON',
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      workflowTaskTimeout: taskTimeoutMs,
      staticSummary: label,
      typedSearchAttributes: attributes.map((pair) =>
        pair.key.name === AGENT.name ? { key: AGENT, value: agent } : pair,
      ),
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

/** Returns a function that starts a workflow for each sub-agent that a step waits for, once per sub-agent. */
export function childStarter(): (step: StepOf<'wait'>) => Promise<StepOf<'wait'>> {
  const started = new Set<string>();
  return async (step) => {
    const unstarted = (step.children ?? []).filter(({ id }) => !started.has(id));
    for (const { id } of unstarted) started.add(id);
    await Promise.all(unstarted.map(start));
    return step;
  };
}
