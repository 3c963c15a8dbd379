import { z } from 'zod';
import { Actor } from './actor.ts';
import { Limits } from './agent.ts';
import { Effect, FileChange, SeenFile, ToolResult } from './results.ts';
import { PlanStep, Question, RunSetup, StatusInfo } from './run.ts';
import { Usage } from './usage.ts';

/** A content block of the Messages API, kept exactly as it came. */
export const Block = z.looseObject({ type: z.string() });
export type Block = z.infer<typeof Block>;

export const ToolSpec = z.object({
  name: z.string(),
  description: z.string(),
  input_schema: z.record(z.string(), z.unknown()),
});
export type ToolSpec = z.infer<typeof ToolSpec>;

export const CallPlan = z.object({
  id: z.string(),
  tool: z.string().describe('For call_tool, the inner tool.'),
  label: z.string(),
  effect: Effect,
  parallel: z.boolean().describe('Runs side by side with its neighbours.'),
  local: z.boolean().describe('Has no effect and uses no network, so it is a local activity.'),
  flaw: z
    .enum(['unreadable', 'secret'])
    .optional()
    .describe("Why the stored input is not the model's own: it was no usable JSON object, or it held a secret."),
});
export type CallPlan = z.infer<typeof CallPlan>;

export const Decision = z.strictObject({
  decision: z.enum(['approve', 'deny']),
  input: z.record(z.string(), z.unknown()).optional().describe("Replaces the call's input."),
  reason: z.string().max(10_000).optional(),
  remember: z.enum(['run', 'agent']).optional().describe('Approve later calls of this tool too.'),
});
export type Decision = z.infer<typeof Decision>;

export const ApprovalRequest = z.object({
  id: z.string(),
  callId: z.string(),
  tool: z.string(),
  input: z.unknown(),
  reasons: z.array(z.string()).describe('Why the call needs approval.'),
  rememberable: z.boolean().describe('Whether `remember` can spare later calls the question.'),
  preview: z.string(),
  fingerprint: z.string().optional().describe('The call asks again if this has changed when it runs.'),
  grantKey: z.string().optional().describe('What `remember` would cover.'),
  saw: z.array(SeenFile).optional(),
  batch: z
    .object({ stage: z.enum(['first', 'rest']), calls: z.array(z.object({ id: z.string(), fingerprint: z.string() })) })
    .optional()
    .describe('Set where the decision is about all these calls.'),
  expiresAt: z.string().nullable(),
});
export type ApprovalRequest = z.infer<typeof ApprovalRequest>;

/** A model call that has been sent and not yet answered. */
export const PendingRequest = z.object({
  model: z.string(),
  cachedTokens: z.number(),
  newTokens: z.number(),
  usd: z.number().describe('An estimate, which is counted if the call is cut off.'),
  mostUsd: z.number().describe('What it would cost with the longest reply.'),
});
export type PendingRequest = z.infer<typeof PendingRequest>;

/** Events stored by version 0.1.0 have no question id. */
const AskedQuestion = Question.partial({ id: true });
const requestId = z.string().optional().describe('Tells a request that is sent again from a new one.');
const ofCall = { callId: z.string(), tool: z.string() };
const paid = { model: z.string(), usage: Usage };

/** Every type of event, with its data. Any event that has `usage` counts towards the run's. */
export const EventData = {
  'run.created': RunSetup,
  'run.briefed': z.object({ system: z.string(), tools: z.array(ToolSpec), opening: z.string() }),
  'run.status': StatusInfo.extend({
    by: Actor.optional(),
    activity: z.string().optional().describe('The Temporal activity that failed the run.'),
  }),
  'run.claimed': z.object({ execution: z.string().describe("Temporal's run id.") }),
  'run.cancelling': z.object({ by: Actor }),
  'run.rewound': z.object({ afterTurn: z.number(), toSeq: z.number(), notice: z.string() }),
  'run.forked': z.object({
    from: z.string(),
    afterTurn: z.number(),
    notice: z.string().optional(),
    sent: z.record(z.string(), z.array(z.string())).describe("The source's latest external calls, by tool."),
  }),
  'source.status': StatusInfo.describe('In a fork, a run.status of the run that it was copied from.'),
  'files.restoring': z.object({
    reason: z.enum(['undo', 'redo', 'fork']),
    changes: z.array(FileChange),
    folders: z.array(z.string()).optional().describe('Those that the run made. Each is removed if it is then empty.'),
    by: Actor,
  }),
  'files.restored': z.object({ error: z.string().optional().describe('Why every file was left as it was.') }),
  'limits.changed': z.object({ limits: Limits, by: Actor }),
  'step.claimed': z
    .object({ step: z.string(), worker: z.string(), request: PendingRequest.optional() })
    .describe('An attempt takes a turn or a call for itself. The seq is its fencing token.'),
  'step.released': z
    .object({ step: z.string(), failure: z.object({ reason: z.string(), cause: z.string() }).optional() })
    .describe('An attempt has ended, or its worker is gone, and the step has no result yet.'),
  'model.replied': z.object({
    turn: z.number(),
    saw: z.number().describe('The last seq that the request took in.'),
    content: z.array(Block),
    calls: z.array(CallPlan),
    stopReason: z.string(),
    ...paid,
  }),
  'model.discarded': z.object({ turn: z.number(), reason: z.string(), ...paid }),
  'model.retrying': z.object({ turn: z.number(), cause: z.string(), delayMs: z.number(), ...paid }),
  'model.consulted': z.object({ purpose: z.string(), text: z.string(), ...paid }),
  'context.repaired': z.object({
    dropped: z.enum(['thinking', 'media']),
    cause: z.string(),
    refusal: z
      .object({ attachments: z.array(z.string()), why: z.string().describe('What the model is told in their place.') })
      .optional()
      .describe('The media to leave out, in place of any left out since the last reply. Without it, all are.'),
  }),
  'context.compacted': z.object({
    recap: z.string().describe('What the model is shown in place of the earlier turns.'),
    keptFromTurn: z.number(),
    resultLength: z.number().optional().describe('Kept results are cut to this length.'),
    ...paid,
  }),
  'tool.started': z.object({ ...ofCall, label: z.string(), effect: Effect, effects: z.number().optional() }),
  'tool.prepared': z.object({
    ...ofCall,
    value: z.unknown().optional().describe('Missing where an earlier one is withdrawn.'),
  }),
  'tool.waiting': z.object({
    ...ofCall,
    reason: z.enum(['answer', 'timer', 'child']),
    question: AskedQuestion.optional(),
    until: z.string().optional(),
    childId: z.string().optional(),
    agent: z.string().optional(),
  }),
  'tool.finished': ToolResult.extend({ ...ofCall, ms: z.number() }),
  'tool.resolved': ToolResult.extend(ofCall).describe('The true result of a call that was reported as unknown.'),
  'approval.requested': ApprovalRequest,
  'approval.decided': Decision.extend({ id: z.string(), ...ofCall, by: Actor }),
  'approval.withdrawn': z.object({ id: z.string(), ...ofCall }),
  'run.delegating': z.object({}).describe('The run starts its first sub-agent.'),
  'child.waiting': z.object({
    childId: z.string(),
    reason: z
      .enum(['approval', 'answer'])
      .nullable()
      .describe('What a sub-agent needs from a person; null once it has it.'),
    question: AskedQuestion.nullable(),
  }),
  'question.asked': z.object({ question: Question }).describe('The run waits for an answer to a reply with no call.'),
  'signal.refused': z.object({ cause: z.string() }),
  'message.received': z.object({
    text: z.string(),
    by: Actor,
    answers: z.string().optional().describe('The ask_user call that it answers.'),
    keepsQuestion: z.boolean().optional().describe('It steers a paused run, whose question stays open.'),
    requestId,
  }),
  'notice.sent': z.object({ text: z.string(), kind: z.enum(['reminder', 'absence']).optional() }),
  'plan.updated': z.object({ steps: z.array(PlanStep) }),
  'guard.triggered': z.object({
    guard: z.string(),
    action: z.enum(['notice', 'pause', 'send_back', 'restrict']),
    text: z.string(),
  }),
  'feedback.given': z.object({ rating: z.enum(['good', 'bad']), comment: z.string().optional(), by: Actor, requestId }),
  'alert.raised': z.object({ code: z.string(), text: z.string() }),
};

export type EventType = keyof typeof EventData;
export type DataOf<Type extends EventType> = z.infer<(typeof EventData)[Type]>;

export type RunEvent<Types extends EventType = EventType> = {
  [Type in Types]: { seq: number; type: Type; at: string; data: DataOf<Type> };
}[Types];

const variants = Object.entries(EventData).map(([type, data]) =>
  z.object({ seq: z.int().positive(), type: z.literal(type), at: z.string(), data }),
);
type Variant = (typeof variants)[number];
export const RunEvent = z.discriminatedUnion('type', variants as [Variant]) as unknown as z.ZodType<RunEvent>;

/** Streamed text, which is never stored. Discard it when `attempt` changes or a `model.*` event arrives. */
export interface Delta {
  type: 'model.delta';
  data: { turn: number; attempt: number; kind: 'text' | 'thinking'; text: string };
}
