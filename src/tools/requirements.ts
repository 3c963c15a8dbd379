import { z } from 'zod';
import { matchesPattern } from '../domain/policy.ts';
import type { RunResult } from '../domain/run.ts';
import type { RunState } from '../domain/state.ts';
import { clip, paragraphs } from '../domain/text.ts';
import { type Aside, consult, parseAnswer } from '../model/aside.ts';
import { tagged } from '../model/briefing.ts';
import type { Models } from '../model/models.ts';
import { transcriptOf } from '../model/transcript.ts';
import { builtInPrompt } from '../workspace/packaged.ts';
import { compileSchema } from './json-schema.ts';
import type { CallContext } from './tool.ts';

const LONGEST_EVIDENCE = 200_000;

export const Verdict = z.strictObject({ reason: z.string(), passed: z.boolean() });

/** What a judge is asked about a run's work. */
export async function rubricAside(
  models: Models,
  model: string,
  rubric: string,
  { setup, conversation }: RunState,
  result: RunResult | null,
): Promise<Aside> {
  const budget = Math.min(LONGEST_EVIDENCE, (await models.profile(model)).window);
  const material = paragraphs(
    tagged('rubric', rubric),
    tagged('goal', clip(setup.goal, budget >> 2)),
    tagged('work', paragraphs(conversation.recap, transcriptOf(conversation.exchanges, budget))),
    tagged('result', clip(JSON.stringify(result), budget >> 2)),
  );
  return { model, instructions: builtInPrompt('judge'), material, schema: Verdict };
}

async function judge(
  models: Models,
  rubric: string,
  result: RunResult,
  { state, lease, once }: CallContext,
): Promise<string[]> {
  const aside = await rubricAside(models, state.setup.model, rubric, state, result);
  const verdict = parseAnswer(Verdict, await once(() => consult(models, lease, 'rubric', aside)));
  if (!verdict) return ['The judge gave no verdict on the rubric.'];
  return verdict.passed ? [] : [`The judge found the rubric unmet: ${verdict.reason}`];
}

/** Which of the agent file's requirements a result misses. The judge is paid only once the free checks pass. */
export async function missedRequirements(models: Models, result: RunResult, context: CallContext): Promise<string[]> {
  const { setup, conduct } = context.state;
  const { tools = [], data, rubric } = setup.agent.require ?? {};
  const unused = tools.filter((pattern) => ![...conduct.succeeded].some((name) => matchesPattern(pattern, name)));
  const missed = [
    ...unused.map((pattern) => `${pattern} has not been used successfully.`),
    ...(data ? compileSchema(data)(result.data).map((fault) => `data: ${fault}`) : []),
  ];
  // A run that follows a script has no model to judge it.
  return missed.length === 0 && rubric && !setup.script ? judge(models, rubric, result, context) : missed;
}
