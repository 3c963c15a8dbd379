import { Context } from '@temporalio/activity';
import type { EvaluationActivities } from '../domain/eval-protocol.ts';
import { concludeEvaluation } from '../operations/evaluating.ts';
import { runTrial } from '../operations/run-trial.ts';
import type { Services } from '../operations/services.ts';
import { attempt } from './attempt.ts';

export function createEvaluationActivities(services: Services): EvaluationActivities {
  const { redact } = services.store;
  const evaluationId = (): string => Context.current().info.workflowExecution?.workflowId ?? '';
  return {
    runTrial: (position) =>
      attempt(redact, () => runTrial(services, evaluationId(), position, Context.current().cancellationSignal)),
    concludeEvaluation: () => attempt(redact, () => concludeEvaluation(services, evaluationId(), 'completed')),
  };
}
