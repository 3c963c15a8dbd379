import { rm } from 'node:fs/promises';
import type { Core } from '../../core/core.ts';
import { followRun } from '../../core/journal/follow.ts';
import { usageOf } from '../../core/model/prices.ts';
import { SCRIPTED_MODEL } from '../../core/model/providers/scripted.ts';
import { checkAgent } from '../../core/operations/load-agent.ts';
import { spendingRefusal } from '../../core/operations/spending-check.ts';
import { RunRequest, startRun } from '../../core/operations/start-run.ts';
import { SYSTEM } from '../../core/run/actor.ts';
import type { Isolation } from '../../core/run/isolation.ts';
import { requestCancel } from '../../core/run/lifecycle.ts';
import { Problem } from '../../core/run/problem.ts';
import { hasEnded, type RunSetup, type StatusInfo } from '../../core/run/run.ts';
import type { Transaction } from '../../core/run/state.ts';
import { sum } from '../../core/run/sum.ts';
import { writeAtomically } from '../../core/workspace/atomic.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { readReport } from '../reports/index.ts';
import type { EvalCase } from './case.ts';
import { missedChecks } from './checks.ts';
import type { EvaluationPlan, TrialResult } from './evaluation.ts';
import { evaluationQueries } from './evaluation-queries.ts';
import { JUDGING, missedRubric } from './judge.ts';
import { callsIn, liveEvents } from './made-calls.ts';
import { caseOfTrial } from './scores.ts';

/** Failures that say nothing about the agent. */
const OUTAGE = /^(no_model|model_(unavailable|rate_limited|auth|spend_limit|not_found)|workflow_ended|no_rights)$/;

interface TrialContext extends Core {
  plan: EvaluationPlan;
  position: number;
  evalCase: EvalCase;
  trial: Isolation;
  workspace: Workspace;
  signal: AbortSignal;
}

const unfinished = (why: string): Problem => new Problem('unfinished', why);

/** Records what the trial has cost, and returns the remaining budget. Throws if it is spent or cancelled. */
async function budgetLeft({ store, plan, position, trial }: TrialContext): Promise<number> {
  const evaluations = evaluationQueries(store);
  if (!(await evaluations.isRunning(plan.id))) throw unfinished('The evaluation was cancelled.');
  const usd = sum((await evaluations.runsOf(trial.id)).map(({ usage }) => usage.usd));
  if (usd > 0) await evaluations.noteTrial(plan.id, position, usd);
  const left = plan.budget - (await evaluations.totals(plan.id)).usd;
  if (left <= 0) throw unfinished(`The budget of ${plan.budget} USD ran out.`);
  return left;
}

async function assertJudgeAffordable(context: TrialContext): Promise<void> {
  await budgetLeft(context);
  const spent = await spendingRefusal(context, await context.rightsOf(context.plan.user));
  if (spent) throw unfinished(spent);
}

async function begin(context: TrialContext): Promise<string> {
  const { plan, evalCase, trial, workspace } = context;
  const { goal, metadata, limits, replies, files } = evalCase;
  const left = await budgetLeft(context);
  for (const [path, content] of Object.entries(files)) {
    const bytes = typeof content === 'string' ? content : Buffer.from(content.base64, 'base64');
    await writeAtomically((await workspace.locate(path)).absolute, bytes);
  }
  function adjust(setup: RunSetup): RunSetup {
    if (setup.version !== plan.version)
      throw unfinished('The skills, the model or Dogged changed during the evaluation.');
    const capped = { ...setup.limits, usd: Math.min(setup.limits.usd, left) };
    return { ...setup, trial, limits: capped, ...(replies && { model: SCRIPTED_MODEL, script: replies }) };
  }
  const asUser = { ...context, caller: await context.rightsOf(plan.user) };
  const agent = checkAgent(context, plan.agent, plan.source);
  return startRun(asUser, RunRequest.parse({ goal, metadata, limits }), { agent, adjust });
}

/** Returns the run's status once it has ended, or needs a person in order to continue. */
async function watch(context: TrialContext, runId: string): Promise<StatusInfo> {
  const done = new AbortController();
  const events = followRun(context.store, runId, 0, AbortSignal.any([context.signal, done.signal]));
  try {
    for await (const { type, data } of events) {
      // Trials run side by side, so their own limits do not bound their sum.
      if (type === 'model.replied') await budgetLeft(context);
      if (type !== 'run.status') continue;
      if (data.reason === 'limit') await budgetLeft(context);
      if (hasEnded(data.status) || data.status === 'paused' || data.reason === 'answer') return data;
    }
  } finally {
    done.abort();
  }
  context.signal.throwIfAborted();
  throw unfinished("The trial's run was deleted.");
}

async function reasonsAgainst(context: TrialContext): Promise<string[]> {
  const { store, models, plan, evalCase, trial, workspace, signal } = context;
  const runIds = async (): Promise<string[]> => (await evaluationQueries(store).runsOf(trial.id)).map(({ id }) => id);
  const runId = await store.locks.hold(trial.id, async () => (await runIds())[0] ?? begin(context));
  const statusInfo = await watch(context, runId);
  if (statusInfo.status === 'cancelled') throw unfinished("The trial's run was cancelled.");
  if (statusInfo.reason === 'allowance') throw unfinished(`The daily allowance of ${plan.user} ran out.`);
  if (statusInfo.error && OUTAGE.test(statusInfo.error.code)) throw unfinished(statusInfo.error.message);

  const { expect } = evalCase;
  const journals = await Promise.all((await runIds()).map((id) => liveEvents(store, id)));
  const missed = await missedChecks(expect, { statusInfo, calls: journals.flatMap(callsIn), workspace });
  // The judge is called only after the free checks pass.
  if (missed.length > 0 || !expect.rubric) return missed;
  const assertAffordable = () => assertJudgeAffordable(context);
  return missedRubric(store, models, { runId, model: plan.judge, rubric: expect.rubric, signal, assertAffordable });
}

async function verdictOn(context: TrialContext): Promise<Pick<TrialResult, 'verdict' | 'reasons'>> {
  try {
    const reasons = await reasonsAgainst(context);
    return { verdict: reasons.length > 0 ? 'failed' : 'passed', reasons };
  } catch (error) {
    if (error instanceof Problem) return { verdict: 'unfinished', reasons: [error.message] };
    throw error;
  }
}

/** What a run paid to write its prompt to the cache. That depends on what ran just before, not on the agent. */
async function coldStartUsd({ store, models }: TrialContext, runId: string): Promise<number> {
  const [first] = await store.events.page(runId, { types: ['model.replied'], limit: 1 });
  if (!first) return 0;
  const { model, usage } = first.data;
  const counted = {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_input_tokens: usage.cacheReadTokens + usage.cacheWriteTokens,
  };
  return usage.usd - usageOf(model, counted, 0, models.settings.modelInfo[model]?.prices).usd;
}

async function runAndScore(context: TrialContext): Promise<void> {
  const { store, plan, position, trial, signal } = context;
  const { verdict, reasons } = await verdictOn(context);
  // Until its runs have ended, the trial can still spend, and write to its workspace.
  for (const id of await stopTrial(context, trial.id)) {
    for await (const _ of followRun(store, id, (await store.runs.head(id))?.seq ?? 0, signal));
  }
  signal.throwIfAborted();

  const runs = await evaluationQueries(store).runsOf(trial.id);
  const reports = await Promise.all(runs.map(({ id }) => readReport(store.events, id)));
  const spent = sum(runs.map(({ usage }) => usage.usd));
  const usd = spent - (reports[0]?.usdByPurpose[JUDGING] ?? 0);
  const coldStarts = await Promise.all(runs.map(({ id }) => coldStartUsd(context, id)));
  const result: TrialResult = {
    verdict,
    reasons,
    runId: runs[0]?.id ?? null,
    usd,
    warmUsd: usd - sum(coldStarts),
    turns: sum(runs.map(({ turns }) => turns)),
    seconds: sum(runs.map(({ usage }) => usage.ms)) / 1000,
    wastedCalls: sum(reports.map(({ totals }) => totals.wasted)),
  };
  await evaluationQueries(store).noteTrial(plan.id, position, spent, result);
}

/** Cancels a trial's run and its sub-agents, and returns the ids of those that had not ended. */
export async function stopTrial({ store, engine }: Core, trialId: string): Promise<string[]> {
  const runs = await evaluationQueries(store).runsOf(trialId);
  const live = runs.filter(({ status }) => !hasEnded(status)).map(({ id }) => id);
  const cancel = (tx: Transaction): unknown => hasEnded(tx.state.statusInfo.status) || requestCancel(tx, SYSTEM);
  for (const id of live) {
    await store.journal.update(id, cancel, { wake: true });
    await engine.wake(id);
  }
  return live;
}

/** Runs one trial, resuming from wherever an earlier attempt stopped. Returns whether to start more trials. */
export async function runTrial(core: Core, id: string, position: number, signal: AbortSignal): Promise<boolean> {
  const evaluations = evaluationQueries(core.store);
  const plan = await evaluations.find(id);
  if (!plan) return false;
  const evalCase = await evaluations.caseAt(id, caseOfTrial(plan, position));
  const { results, real, approvals, answers } = evalCase;
  const trial = { id: `${id}-${position}`, results, real, approvals, answers };
  const workspace = await core.workspaces.of({ scope: null, trial });
  const context = { ...core, plan, position, evalCase, trial, workspace, signal };

  if (!(await evaluations.hasResult(id, position))) await runAndScore(context);
  await rm(workspace.root, { recursive: true, force: true });
  // One trial that did not finish fails the gate, so more would only cost money.
  const { done, passed, failed } = await evaluations.totals(id);
  return done === passed + failed;
}
