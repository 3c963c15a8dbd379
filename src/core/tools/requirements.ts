import { z } from 'zod';
import { type Aside, parseAnswer } from '../model/aside.ts';
import { tagged } from '../model/briefing.ts';
import type { Models } from '../model/models.ts';
import { transcriptOf } from '../model/transcript.ts';
import { stringifyJson } from '../run/json.ts';
import { matchesPattern } from '../run/policy.ts';
import type { RunResult } from '../run/run.ts';
import type { RunState } from '../run/state.ts';
import { clip, paragraphs } from '../run/text.ts';
import { builtInPrompt } from '../workspace/packaged.ts';
import { compileSchema } from './json-schema.ts';

const LONGEST_EVIDENCE = 200_000;

export const NO_VERDICT = 'The judge gave no verdict on the rubric.';

const TOO_SLOW = 'it takes too long to check. Most likely a text in it does not match its `pattern`.';

const Verdict = z.strictObject({ reason: z.string(), passed: z.boolean() });

/** The request that asks a judge model whether a run's work meets a rubric. */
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
    tagged('result', clip(stringifyJson(result), budget >> 2)),
  );
  return { model, instructions: builtInPrompt('judge'), material, schema: Verdict };
}

/** The judge's objections: empty if the rubric is met, and undefined if the answer is not a verdict. */
export function readVerdict(answer: string): string[] | undefined {
  const verdict = parseAnswer(Verdict, answer);
  return verdict && (verdict.passed ? [] : [`The judge found the rubric unmet: ${verdict.reason}`]);
}

/** Which of the agent file's requirements a result misses, the rubric aside. */
export function missedRequirements({ setup, guardState }: RunState, result: RunResult): string[] {
  const { tools = [], data } = setup.agent.require ?? {};
  const unused = tools.filter((pattern) => ![...guardState.succeeded].some((name) => matchesPattern(pattern, name)));
  const faults = data ? (compileSchema(data)(result.data) ?? [TOO_SLOW]) : [];
  return [
    ...unused.map((pattern) => `${pattern} has not been used successfully.`),
    ...faults.map((fault) => `data: ${fault}`),
  ];
}
