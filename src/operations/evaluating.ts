import { z } from 'zod';
import type { EvalCase } from '../domain/eval-case.ts';
import { Budget, Repeats } from '../domain/eval-settings.ts';
import type { Evaluation, EvaluationPlan } from '../domain/evaluation.ts';
import { matchesAny, matchesPattern } from '../domain/policy.ts';
import { conflict, notFound, Problem } from '../domain/problem.ts';
import { count } from '../domain/text.ts';
import type { Candidate } from '../domain/version.ts';
import {
  baselinePath,
  type CaseFile,
  listCaseFiles,
  parseCase,
  readBaseline,
  renderBaseline,
} from '../evals/case-files.ts';
import { applyGate } from '../evals/gate.ts';
import { scoreCases, trialCount } from '../evals/scores.ts';
import { isUniqueViolation } from '../store/errors.ts';
import type { StoredEvaluation } from '../store/evaluations.ts';
import { fingerprintOf } from '../workspace/fingerprints.ts';
import { assertWithinAllowance } from './allowance.ts';
import { isOutdated, type VersionedAgent } from './choose-version.ts';
import { saveFile } from './files.ts';
import { requestIdOf } from './idempotency.ts';
import { unknownTool } from './load-agent.ts';
import type { OperationContext } from './operation.ts';
import { stopTrial } from './run-trial.ts';
import type { Services } from './services.ts';

/** A report holds every trial. */
const MOST_TRIALS = 5000;

export const Effort = z.strictObject({ repeats: Repeats.optional(), budget: Budget.optional() });

export const Selection = z.strictObject({
  cases: z.array(z.string().min(1).max(300)).min(1).max(1000).optional().describe('Only these, by name or glob.'),
  scripted: z.boolean().default(false).describe('Only the cases with scripted replies, which need no key.'),
});

export function checkCase({ catalog }: Services, text: string, path: string): EvalCase {
  return parseCase(text, path, (patterns) => unknownTool(catalog, patterns));
}

/** Names every broken file at once. */
async function readCases(services: Services, files: CaseFile[]): Promise<(EvalCase & { name: string })[]> {
  const cases = [];
  const faults: string[] = [];
  for (const { name, path, read } of files) {
    try {
      cases.push({ name, ...checkCase(services, await read(), path) });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      faults.push(error.message);
    }
  }
  if (faults.length > 0) throw new Problem('invalid_file', faults.slice(0, 20).join('\n'), { status: 422 });
  return cases;
}

export function newEvaluationId(context: OperationContext): string {
  return `eval_${requestIdOf(context).toLowerCase()}`;
}

/** Fixes all that an evaluation depends on, so that files may change while it runs. Nothing is spent on a refusal. */
export async function planEvaluation(
  context: OperationContext,
  { version }: VersionedAgent,
  request: z.infer<typeof Effort> & Partial<z.infer<typeof Selection>>,
): Promise<{ plan: EvaluationPlan; cases: EvalCase[] }> {
  const { workspaces, models, evaluator, caller } = context;
  const { agent } = version;
  const { repeats = evaluator.settings.repeats, budget = evaluator.settings.budget, cases: wanted = ['*'] } = request;
  assertWithinAllowance(context, { usd: request.budget });
  const files = await listCaseFiles(workspaces.shared, agent);
  const hint = 'Write one, or turn a run into one with cases.add.';
  if (files.length === 0) throw conflict('no_cases', `There are no cases in evals/${agent}/.`, { hint });
  const stray = wanted.find((pattern) => !files.some(({ name }) => matchesPattern(pattern, name)));
  if (stray) throw notFound('case', stray);

  const named = files.filter(({ name }) => matchesAny(wanted, name));
  const cases = (await readCases(context, named)).filter(({ replies }) => replies || !request.scripted);
  if (cases.length === 0) throw conflict('no_cases', `No case in evals/${agent}/ has scripted replies.`);
  if (cases.length * repeats > MOST_TRIALS) {
    throw new Problem('invalid_input', `repeats: an evaluation may have ${count(MOST_TRIALS, 'trial')} at most.`);
  }
  if (cases.some(({ replies }) => !replies)) models.assertReachable();

  const plan: EvaluationPlan = {
    id: newEvaluationId(context),
    agent,
    version: version.id,
    model: version.model,
    source: version.source,
    candidateId: null,
    user: caller.user,
    repeats,
    budget,
    judge: models.resolve(evaluator.settings.judge),
    partial: cases.length < files.length,
    baseline: await readBaseline(workspaces.shared, agent),
    cases: cases.map(({ name, description: _description, author: _author, ...substance }) => ({
      name,
      kind: substance.kind,
      hash: fingerprintOf(substance),
      scripted: !!substance.replies,
    })),
    createdAt: new Date().toISOString(),
  };
  await context.store.versions.record(version);
  return { plan, cases };
}

/** Gives a candidate its share of new runs. Returns false where its agent already has a canary. */
export async function startCanary(services: Services, candidate: Candidate, reason: string): Promise<boolean> {
  const { candidates } = services.store;
  const holder = await candidates.canaryOf(candidate.agent);
  if (holder && holder.id !== candidate.id && (await isOutdated(services, holder))) {
    await candidates.change(holder, ['canary'], {
      status: 'withdrawn',
      reason: `Outdated, and replaced by ${candidate.id}.`,
    });
  }
  return candidates
    .change(candidate, ['passed'], { status: 'canary', reason })
    .catch((error) => (isUniqueViolation(error) ? false : Promise.reject(error)));
}

async function settleCandidate(services: Services, { candidateId, gate }: StoredEvaluation): Promise<void> {
  const { candidates } = services.store;
  const candidate = candidateId && (await candidates.find(candidateId));
  if (!candidate || !gate) return;
  if (!gate.passed) {
    await candidates.change(candidate, ['evaluating'], {
      status: 'rejected',
      reason: gate.failures.join('\n').replaceAll('\0', ''),
    });
    return;
  }
  // What an agent wrote reaches no live run until a person has released it.
  const reason = 'It passed the gate, and waits for a person to release it.';
  await candidates.change(candidate, ['evaluating'], { status: 'passed', reason });
  if (!candidate.needsRelease) await startCanary(services, candidate, 'It passed the gate.');
}

/** Applies the gate, once, and acts on it for the candidate that was evaluated. */
export async function concludeEvaluation(
  services: Services,
  id: string,
  status: Exclude<Evaluation['status'], 'running'>,
): Promise<void> {
  const { evaluations } = services.store;
  const plan = await evaluations.find(id);
  if (!plan) return;
  const results = await evaluations.results(id);
  const cause = [...results.values()].find(({ verdict }) => verdict === 'unfinished')?.reasons[0];
  const shortfall = status === 'cancelled' ? 'The evaluation was cancelled.' : cause;
  await evaluations.end(id, status, applyGate(plan, scoreCases(plan, results), shortfall));
  for (const trialId of await evaluations.liveTrials(id)) await stopTrial(services, trialId);
  await settleCandidate(services, (await evaluations.find(id)) ?? plan);
}

/** Writes an evaluation's scores to evals/AGENT/baseline.json, and returns that path. */
export async function saveBaseline(context: OperationContext, evaluation: StoredEvaluation): Promise<string> {
  const { id, agent, version, model, partial } = evaluation;
  const { passed, failed } = await context.store.evaluations.totals(id);
  if (partial || passed + failed < trialCount(evaluation)) {
    throw conflict('incomplete', 'Only an evaluation that finished every trial of every case can be the baseline.');
  }
  const cases = scoreCases(evaluation, await context.store.evaluations.results(id));
  const bytes = Buffer.from(renderBaseline({ evaluationId: id, version, model, cases }));
  return (await saveFile(context, context.workspaces.shared, { path: baselinePath(agent), bytes })).path;
}
