import { z } from 'zod';
import { EventData } from '../../core/run/events.ts';
import { ToolResult } from '../../core/run/results.ts';
import { Confidence, PlanStep, StatusInfo } from '../../core/run/run.ts';
import { Usage } from '../../core/run/usage.ts';

export const Waste = z
  .enum(['failed', 'repeated'])
  .describe(
    'failed: it ended in an error. repeated: it had the input and result of an earlier call, with no change since.',
  );
export type Waste = z.infer<typeof Waste>;

export const ReportedCall = z.object({
  callId: z.string(),
  turn: z.number(),
  label: z.string(),
  tool: z.string(),
  ...ToolResult.pick({ status: true, code: true, summary: true }).shape,
  wasted: Waste.nullable(),
});
export type ReportedCall = z.infer<typeof ReportedCall>;

export const PathStep = z.object({
  seq: z.number(),
  turn: z.number(),
  thought: z.string().describe("The start of the model's summary of its thinking."),
  said: z.string(),
  calls: z.array(ReportedCall),
  inherited: z.boolean().describe('Copied from the run that this one was forked from.'),
  abandoned: z.boolean().describe('Taken back by a rewind.'),
});
export type PathStep = z.infer<typeof PathStep>;

export const ReviewedStep = PlanStep.extend({
  status: z.enum([...PlanStep.shape.status.options, 'dropped']),
  foreseen: z.boolean().describe('Whether it was in the first plan.'),
  calls: z.number().describe('Calls made while it was the active step.'),
});
export type ReviewedStep = z.infer<typeof ReviewedStep>;

export const CallCounts = z.object({
  calls: z.number(),
  failed: z.number().describe('Ended in an error, or with an unknown outcome.'),
  wasted: z.number(),
  denied: z.number(),
  ms: z.number(),
});
export type CallCounts = z.infer<typeof CallCounts>;

export const Feedback = EventData['feedback.given'].extend({ at: z.string() });

/** Counts and costs are the run's own: a fork's exclude the copied events, and rewound turns still count. */
export const Report = StatusInfo.extend({
  runId: z.string(),
  seq: z.number().describe('The last event that the report takes in.'),
  goal: z.string().describe('Its first 2,000 characters.'),
  agent: z.string(),
  version: z.string(),
  model: z.string(),
  forkedFrom: z.string().nullable(),
  startedAt: z.string(),
  endedAt: z.string().nullable(),
  turns: z.number().describe('Turns that were paid for.'),
  path: z.array(PathStep).describe('What the model decided, turn by turn: the first 50 turns and the last 150.'),
  omittedTurns: z.number(),
  plan: z.object({ revisions: z.number(), steps: z.array(ReviewedStep) }),
  guards: z.array(EventData['guard.triggered'].extend({ turn: z.number() })).describe('The last 100.'),
  totals: CallCounts.extend({ guards: z.number() }),
  tools: z.array(CallCounts.extend({ tool: z.string() })),
  failedCalls: z.array(ReportedCall).describe('The last 100.'),
  wastedCalls: z.array(ReportedCall).describe('The last 100.'),
  deniedCalls: z.array(ReportedCall.extend({ reason: z.string().nullable() })).describe('The last 100.'),
  emptySearches: z.array(z.string()).describe('Queries of find_tools that found nothing. The last 100.'),
  confidence: Confidence.nullable().describe('As the agent stated it with its result.'),
  usage: Usage,
  usdByPurpose: z.record(z.string(), z.number()).describe('turns, compaction, retries, judge, memory, and so on.'),
  feedback: z.array(Feedback).describe('The last 100. The newest rating is the one that counts.'),
});
export type Report = z.infer<typeof Report>;
