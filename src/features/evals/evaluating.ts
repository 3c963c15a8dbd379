import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import { isUniqueViolation } from '../../core/journal/errors.ts';
import type { VersionedAgent } from '../../core/operations/agent-versions.ts';
import { requestIdOf } from '../../core/operations/idempotency.ts';
import { findUnknownTool } from '../../core/operations/load-agent.ts';
import type { OperationContext } from '../../core/operations/operation.ts';
import { checkLimits } from '../../core/operations/start-run.ts';
import { matchesAny, matchesPattern } from '../../core/run/policy.ts';
import { conflict, notFound, Problem } from '../../core/run/problem.ts';
import { count } from '../../core/run/text.ts';
import { startOnce } from '../../core/temporal/client.ts';
import { fingerprintOf } from '../../core/workspace/fingerprints.ts';
import { saveFile } from '../files/index.ts';
import { versionQueries } from '../versions/index.ts';
import { isOutdated } from './canary-draw.ts';
import type { Candidate } from './candidate.ts';
import { candidateQueries } from './candidate-queries.ts';
import type { EvalCase } from './case.ts';
import { baselinePath, type CaseFile, listCaseFiles, parseCase, readBaseline, renderBaseline } from './case-files.ts';
import type { Evaluation, EvaluationPlan } from './evaluation.ts';
import { evaluationQueries, type StoredEvaluation } from './evaluation-queries.ts';
import { applyGate } from './gate.ts';
import { stopTrial } from './run-trial.ts';
import { scoreCases, trialCount } from './scores.ts';
import { Budget, evalSettings, Repeats } from './settings.ts';
import type { EvaluationStart } from './workflows.ts';

/** Bounded because one report holds every trial. */
const MOST_TRIALS = 5000;

export const Effort = z.strictObject({ repeats: Repeats.optional(), budget: Budget.optional() });

export const Selection = z.strictObject({
  cases: z.array(z.string().min(1).max(300)).min(1).max(1000).optional().describe('Only these, by name or glob.'),
  scripted: z.boolean().default(false).describe('Only the cases with scripted replies, which need no key.'),
});

export function checkCase({ catalog }: Core, text: string, path: string): EvalCase {
  return parseCase(text, path, (patterns) => findUnknownTool(catalog, patterns));
}

/** Names every broken file at once. */
async function readCases(core: Core, files: CaseFile[]): Promise<(EvalCase & { name: string })[]> {
  const cases = [];
  const faults: string[] = [];
  for (const { name, path, read } of files) {
    try {
      cases.push({ name, ...checkCase(core, await read(), path) });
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

/** Captures all that an evaluation depends on, so that files may change while it runs. It spends nothing. */
export async function planEvaluation(
  context: OperationContext,
  { version }: VersionedAgent,
  request: z.infer<typeof Effort> & Partial<z.infer<typeof Selection>>,
): Promise<{ plan: EvaluationPlan; cases: EvalCase[] }> {
  const { workspaces, models, caller } = context;
  const settings = evalSettings(context);
  const { agent } = version;
  const { repeats = settings.repeats, budget = settings.budget, cases: wanted = ['*'] } = request;
  checkLimits(context, { usd: request.budget });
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
    judge: models.resolve(settings.judge),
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
  await versionQueries(context.store).record(version);
  return { plan, cases };
}

/** Gives a candidate its share of new runs. Returns false where its agent already has a canary. */
export async function startCanary(core: Core, candidate: Candidate, reason: string): Promise<boolean> {
  const candidates = candidateQueries(core.store);
  const holder = await candidates.canaryOf(candidate.agent);
  if (holder && holder.id !== candidate.id && (await isOutdated(core, holder))) {
    const outdated = `Outdated, and replaced by ${candidate.id}.`;
    await candidates.change(holder, ['canary'], { status: 'withdrawn', reason: outdated });
  }
  return candidates
    .change(candidate, ['passed'], { status: 'canary', reason })
    .catch((error) => (isUniqueViolation(error) ? false : Promise.reject(error)));
}

async function settleCandidate(core: Core, { candidateId, gate }: StoredEvaluation): Promise<void> {
  const candidates = candidateQueries(core.store);
  const candidate = candidateId && (await candidates.find(candidateId));
  if (!candidate || !gate) return;
  if (!gate.passed) {
    const failures = gate.failures.join('\n').replaceAll('\0', '');
    await candidates.change(candidate, ['evaluating'], { status: 'rejected', reason: failures });
    return;
  }
  // What an agent wrote reaches no live run until a person has released it.
  const reason = 'It passed the gate, and waits for a person to release it.';
  await candidates.change(candidate, ['evaluating'], { status: 'passed', reason });
  if (!candidate.needsRelease) await startCanary(core, candidate, 'It passed the gate.');
}

/** Applies the gate, once, and acts on it for the candidate that was evaluated. */
export async function concludeEvaluation(
  core: Core,
  id: string,
  status: Exclude<Evaluation['status'], 'running'>,
): Promise<void> {
  const evaluations = evaluationQueries(core.store);
  const plan = await evaluations.find(id);
  if (!plan) return;
  const results = await evaluations.results(id);
  const cause = [...results.values()].find(({ verdict }) => verdict === 'unfinished')?.reasons[0];
  const shortfall = status === 'cancelled' ? 'The evaluation was cancelled.' : cause;
  await evaluations.end(id, status, applyGate(plan, scoreCases(plan, results), shortfall));
  for (const trialId of await evaluations.liveTrials(id)) await stopTrial(core, trialId);
  await settleCandidate(core, (await evaluations.find(id)) ?? plan);
}

/** Writes an evaluation's scores to evals/AGENT/baseline.json, and returns that path. */
export async function saveBaseline(context: OperationContext, evaluation: StoredEvaluation): Promise<string> {
  const { id, agent, version, model, partial } = evaluation;
  const { passed, failed } = await evaluationQueries(context.store).totals(id);
  if (partial || passed + failed < trialCount(evaluation)) {
    throw conflict('incomplete', 'Only an evaluation that finished every trial of every case can be the baseline.');
  }
  const cases = scoreCases(evaluation, await evaluationQueries(context.store).results(id));
  const bytes = Buffer.from(renderBaseline({ evaluationId: id, version, model, cases }));
  return (await saveFile(context, context.workspaces.shared, { path: baselinePath(agent), bytes })).path;
}

/** Starts a stored evaluation's workflow. It never throws: a periodic job retries a start that failed. */
export async function startEvaluationWorkflow(core: Core, plan: EvaluationPlan): Promise<void> {
  const start: EvaluationStart = { trials: trialCount(plan), concurrency: evalSettings(core).concurrency };
  await startOnce(core.temporal, 'evaluation', start, { workflowId: plan.id }).catch((error) =>
    core.log.warn({ evaluationId: plan.id, err: error }, 'An evaluation could not be started yet.'),
  );
}
