import { WorkflowExecutionAlreadyStartedError, type WorkflowStartOptions } from '@temporalio/client';
import type { EvaluationStart } from '../../domain/eval-protocol.ts';
import { proposeCases, watchCanaries } from '../../evals/reactions.ts';
import { trialCount } from '../../evals/scores.ts';
import type { Evaluator } from '../../operations/services.ts';
import { repeat } from '../repeat.ts';
import type { Foundations } from '../wiring.ts';

const SWEEP_MS = 15_000;
const LAUNCH_PATIENCE_MS = 2000;

export function wireEvaluator({
  settings: { evals: settings },
  store,
  temporal,
  log,
  onClose,
}: Foundations): Evaluator {
  const { client, taskQueue } = temporal;
  store.outbox.reactions.push(proposeCases(store), watchCanaries(store, settings.canaryRuns));

  const launch: Evaluator['launch'] = async (plan) => {
    const start: EvaluationStart = { trials: trialCount(plan), concurrency: settings.concurrency };
    const options: WorkflowStartOptions = { workflowId: plan.id, taskQueue, args: [start], workflowTaskTimeout: '5s' };
    try {
      await client.withDeadline(Date.now() + LAUNCH_PATIENCE_MS, () => client.workflow.start('evaluation', options));
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return;
      log.warn({ evaluationId: plan.id, err: error }, 'An evaluation could not be started yet.');
    }
  };

  // The store and Temporal are two writes, so an unfinished evaluation may have no workflow.
  const sweep = repeat(log, 'Resuming evaluations', SWEEP_MS, async (signal) => {
    for (const plan of await store.evaluations.list({ status: 'running', limit: 100 })) {
      if (!signal.aborted) await launch(plan);
    }
  });
  onClose(sweep.stop);
  return { settings, launch };
}
