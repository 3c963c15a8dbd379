import type { Core } from '../../core/core.ts';
import { startOnce } from '../../core/temporal/client.ts';
import type { EvaluationPlan } from './evaluation.ts';
import type { EvaluationStart } from './protocol.ts';
import { trialCount } from './scores.ts';
import { evalSettings } from './settings.ts';

/** Starts a stored evaluation's workflow. It never throws: a periodic job retries a start that failed. */
export async function startEvaluationWorkflow(core: Core, plan: EvaluationPlan): Promise<void> {
  const start: EvaluationStart = { trials: trialCount(plan), concurrency: evalSettings(core).concurrency };
  await startOnce(core.temporal, 'evaluation', start, { workflowId: plan.id }).catch((error) =>
    core.log.warn({ evaluationId: plan.id, err: error }, 'An evaluation could not be started yet.'),
  );
}
