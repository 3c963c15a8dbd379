import { z } from 'zod';

export const Name = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_. -]{0,79}$/u, 'use letters, digits, spaces, "_", "." and "-", 80 at most');

export const Limits = z.strictObject({
  turns: z.int().positive(),
  usd: z.number().positive(),
  seconds: z.number().positive().optional().describe('Working time; waits do not count.'),
});
export type Limits = z.infer<typeof Limits>;

export const DEFAULT_LIMITS: Limits = { turns: 100, usd: 5 };

export const ToolPatterns = z.array(z.string().trim().min(1).max(300)).max(1000);

/** People write a list of tools as a YAML list or as names with commas between. */
const TypedToolPatterns = z.preprocess((value) => (typeof value === 'string' ? value.split(',') : value), ToolPatterns);

export const ApprovalSeconds = z
  .number()
  .positive()
  .max(365 * 86_400);

/** The front matter of an agent file. It is strict, so that a misspelt rule is an error and not a lost rule. */
export const AgentSettings = z.strictObject({
  description: z.string().default(''),
  model: z.string().trim().min(1).default('balanced').describe('A tier (fast, balanced, powerful) or a model id.'),
  effort: z.enum(['low', 'medium', 'high', 'xhigh', 'max']).optional(),
  tools: TypedToolPatterns.optional().describe('The only tools allowed, by name or glob.'),
  ask: TypedToolPatterns.default([]).describe('Tools that need approval, besides those that always do.'),
  approvalSeconds: ApprovalSeconds.optional().describe('An approval left open this long is denied.'),
  memory: z
    .union([z.boolean(), z.literal('explicit')], 'must be true, explicit or false')
    .optional()
    .describe('explicit: nothing is remembered unasked. false: nor is any memory given at the start.'),
  limits: Limits.partial().default({}),
  require: z
    .strictObject({
      tools: TypedToolPatterns.optional().describe('Tools that must have been used.'),
      data: z.record(z.string(), z.unknown()).optional().describe("A JSON Schema for the result's data."),
      rubric: z.string().trim().min(1).optional().describe('What a judge model checks the result against.'),
    })
    .optional()
    .describe('What a run must meet before it counts as achieved.'),
});

export const Agent = AgentSettings.extend({ name: z.string(), prompt: z.string() });
export type Agent = z.infer<typeof Agent>;
