import { activityInfo, cancellationSignal } from '@temporalio/activity';
import type { Core } from '../../core/core.ts';
import type { Contributions, Feature } from '../../core/feature.ts';
import { drawCanary } from './canary-draw.ts';
import { candidateOperations } from './candidate-operations.ts';
import { caseOperations } from './case-operations.ts';
import { concludeEvaluation, startEvaluationWorkflow } from './evaluating.ts';
import { evalOperations } from './evaluation-operations.ts';
import { evaluationQueries } from './evaluation-queries.ts';
import { proposeCases, watchCanaries } from './reactions.ts';
import { runTrial } from './run-trial.ts';
import { evalSettings, SETTINGS } from './settings.ts';
import { trialCatalog } from './stand-ins.ts';
import type { EvaluationActivities } from './workflows.ts';

function setup(core: Core): Contributions {
  const { store } = core;
  const evaluationId = (): string => activityInfo().workflowExecution?.workflowId ?? '';
  const activities: EvaluationActivities = {
    runTrial: (position) => runTrial(core, evaluationId(), position, cancellationSignal()),
    concludeEvaluation: () => concludeEvaluation(core, evaluationId(), 'completed'),
  };

  /** The store and Temporal share no transaction, so a crash can leave a running evaluation with no workflow. */
  async function resumeEvaluations(signal: AbortSignal): Promise<void> {
    for (const plan of await evaluationQueries(store).list({ status: 'running', limit: 100 })) {
      if (!signal.aborted) await startEvaluationWorkflow(core, plan);
    }
  }

  return {
    reactions: [proposeCases(store), watchCanaries(store, evalSettings(core).canaryRuns)],
    activities,
    jobs: [{ name: 'Resuming evaluations', everyMs: 15_000, run: resumeEvaluations }],
    hooks: { catalogFor: trialCatalog, chooseAgent: (usual, choice) => drawCanary(core, usual, choice) },
  };
}

export const evals = {
  operations: [...candidateOperations, ...caseOperations, ...evalOperations],
  settings: SETTINGS,
  setup,
} satisfies Feature;
