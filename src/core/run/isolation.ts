import { z } from 'zod';
import type { Actor } from './actor.ts';
import { matchesPattern } from './policy.ts';
import { Effect } from './results.ts';

const Fields = z.record(z.string(), z.unknown());

export const CallPattern = z.strictObject({
  tool: z.string().trim().min(1).max(300).describe('A name or a glob.'),
  input: Fields.optional().describe('Fields that the input must have. In text, * stands for anything.'),
});
export type CallPattern = z.infer<typeof CallPattern>;

export const CannedResult = z.strictObject({
  tool: CallPattern.shape.tool.refine((name) => !name.includes('*'), 'name one tool, with no "*"'),
  input: CallPattern.shape.input,
  result: z.unknown().optional().describe('Text is shown as it is, anything else as JSON.'),
  error: z.string().trim().min(1).optional().describe('The call fails with this message.'),
  description: z.string().optional().describe('What the model is told of a tool that this server does not have.'),
  effect: Effect.optional().describe(
    'The effect of that tool, or of one whose effect depends on the call. Default: external.',
  ),
  schema: Fields.optional().describe("That tool's input, as a JSON Schema."),
});
export type CannedResult = z.infer<typeof CannedResult>;

export const ScriptedApproval = CallPattern.extend({
  decision: z.enum(['approve', 'deny']),
  reason: z.string().max(10_000).optional(),
});

/** Canned results, approvals and answers for an isolated run, such as an evaluation. Sub-agents inherit them. */
export const Isolation = z.object({
  id: z.string(),
  results: z.array(CannedResult),
  real: z.array(z.string()),
  approvals: z.array(ScriptedApproval),
  answers: z.array(z.string()),
});
export type Isolation = z.infer<typeof Isolation>;

/** `trial` is the stored name of a run's isolation settings. */
export type Isolatable = { trial?: Isolation };

export const isolationOf = ({ trial }: Isolatable): Isolation | undefined => trial;

/** An isolated run has a workspace of its own, reaches nothing outside it, and leaves nothing behind for later runs. */
export const isIsolated = (setup: Isolatable): boolean => isolationOf(setup) !== undefined;

/** An unlisted run is left out of lists, logs, statistics and notifications. */
export const isUnlisted = (setup: Isolatable): boolean => isIsolated(setup);

/** Who approves and answers in an isolated run. The model must not be able to tell that from a real run. */
export const STAND_IN: Actor = { kind: 'system', name: 'the user' };

/** Whether `actual` contains `wanted`. Strings match as globs, and arrays must have equal lengths. */
export function fits(wanted: unknown, actual: unknown): boolean {
  if (typeof wanted === 'string') return typeof actual === 'string' && matchesPattern(wanted, actual);
  if (typeof wanted !== 'object' || wanted === null) return wanted === actual;
  if (typeof actual !== 'object' || actual === null) return false;
  if (Array.isArray(wanted) && !(Array.isArray(actual) && actual.length === wanted.length)) return false;
  return Object.entries(wanted).every(([field, value]) => fits(value, (actual as Record<string, unknown>)[field]));
}

export function matchesCall({ tool, input }: CallPattern, call: { tool: string; input: unknown }): boolean {
  return matchesPattern(tool, call.tool) && (!input || fits(input, call.input));
}

/** The first scripted decision that matches. Whatever a case does not approve is denied. */
export function scriptedDecision(
  { approvals }: Isolation,
  call: { tool: string; input: unknown },
): { decision: 'approve' | 'deny'; reason?: string } {
  const { decision = 'deny', reason } = approvals.find((approval) => matchesCall(approval, call)) ?? {};
  return { decision, reason };
}
