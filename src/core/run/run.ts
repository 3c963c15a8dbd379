import { z } from 'zod';
import { Agent, Limits } from './agent.ts';
import { GuardSettings } from './guard-settings.ts';
import { Isolation, isIsolated } from './isolation.ts';
import { ScriptedReply } from './script.ts';
import { traceIdOf } from './trace.ts';
import { Usage } from './usage.ts';
import { CanaryDraw } from './version.ts';

export const Status = z.enum(['queued', 'running', 'waiting', 'paused', 'completed', 'failed', 'cancelled']);
export type Status = z.infer<typeof Status>;

export const ENDINGS = ['completed', 'failed', 'cancelled'] as const;
export type Ending = (typeof ENDINGS)[number];

export const UNFINISHED: Status[] = ['queued', 'running', 'waiting', 'paused'];

export function hasEnded(status: Status): status is Ending {
  return (ENDINGS as readonly Status[]).includes(status);
}

export const Confidence = z.number().min(0).max(1).describe('From 0, a guess, to 1, verified.');

export const Finding = z.strictObject({
  claim: z.string().min(1),
  source: z
    .string()
    .optional()
    .describe('The file, page or call that shows it. With none, or a confidence below 0.7, it is a guess.'),
  confidence: Confidence,
  asOf: z.string().optional().describe('When the source was true, if not now.'),
});
export type Finding = z.infer<typeof Finding>;

export const RunResult = z.object({
  outcome: z.enum(['achieved', 'partial', 'blocked']),
  summary: z.string(),
  data: z.unknown().optional(),
  confidence: Confidence.optional(),
  findings: z.array(Finding).optional(),
});
export type RunResult = z.infer<typeof RunResult>;

export const RunError = z.object({ code: z.string(), message: z.string() });
export type RunError = z.infer<typeof RunError>;

export const PlanStep = z.strictObject({
  title: z.string().trim().min(1).max(500),
  status: z.enum(['pending', 'active', 'done', 'skipped']),
  confidence: Confidence.optional(),
});
export type PlanStep = z.infer<typeof PlanStep>;

export const Question = z.object({
  id: z.string().describe('Send it as `questionId` with the answer.'),
  text: z.string(),
  options: z.array(z.string()).optional(),
  from: z.string().optional().describe('The sub-agent that asks.'),
});
export type Question = z.infer<typeof Question>;

export const Metadata = z.record(z.string(), z.unknown());
export type Metadata = z.infer<typeof Metadata>;

/** The settings that are fixed when a run is created. */
export const RunSetup = z.object({
  goal: z.string(),
  agent: Agent,
  version: z.string().describe("The agent's version."),
  canary: CanaryDraw.optional(),
  instructions: z.string().optional().describe("The user's own, added to the agent's prompt."),
  model: z.string(),
  user: z.string(),
  scope: z.string().nullable(),
  key: z.string().nullable(),
  metadata: Metadata,
  parentId: z.string().nullable(),
  rootId: z.string().describe('The run at the top of the tree of sub-agents; its own id where it has no parent.'),
  lineage: z
    .object({
      depth: z.number(),
      callId: z.string().optional().describe("The parent's call that waits for the result."),
      restricted: z.boolean(),
      wary: z.boolean(),
    })
    .optional()
    .describe('What a sub-agent inherits of how its parent has behaved.'),
  forkOf: z
    .object({ runId: z.string(), afterTurn: z.number(), seq: z.number().describe('Events up to this one are copies.') })
    .optional(),
  files: z.array(z.string()).describe('Workspace paths of the files that came with the goal.'),
  uploaded: z.record(z.string(), z.string()).optional().describe('The hash of each of those files, as it came.'),
  limits: Limits,
  allow: z.array(z.array(z.string())).describe('Allow-lists of tools. A tool must be on every one.'),
  ask: z.array(z.string()).describe("The agent's own patterns, then those added for this run."),
  approvalSeconds: z.number().optional(),
  unattended: z.boolean(),
  guards: GuardSettings,
  trial: Isolation.optional().describe(
    'Set for a run of an evaluation, which has a throwaway workspace and no effect outside it.',
  ),
  script: z.array(ScriptedReply).optional().describe('Replies that stand in for the model.'),
});
export type RunSetup = z.infer<typeof RunSetup>;

export const StatusInfo = z.object({
  status: Status,
  reason: z.string().nullable().describe('Why the run waits or is paused.'),
  result: RunResult.nullable(),
  error: RunError.nullable(),
});
export type StatusInfo = z.infer<typeof StatusInfo>;

/** The fields that change as a run goes on. */
export const Progress = StatusInfo.extend({
  turns: z.number(),
  usage: Usage,
  limits: Limits,
  plan: z.array(PlanStep),
  question: Question.nullable().describe('What the run waits to be told, even while it is paused.'),
  cancelling: z.boolean(),
  updatedAt: z.string(),
});
export type Progress = z.infer<typeof Progress>;

export const Run = z.object({
  id: z.string(),
  ...RunSetup.pick({
    goal: true,
    version: true,
    model: true,
    user: true,
    scope: true,
    key: true,
    metadata: true,
    parentId: true,
    rootId: true,
    forkOf: true,
    files: true,
    unattended: true,
  }).shape,
  agent: z.string(),
  trial: z.boolean().describe('Whether it belongs to an evaluation.'),
  ...Progress.shape,
  treeUsage: Usage.describe(
    "`usage`, with that of all its sub-agents. It is what the goal has cost, and what a root's limits apply to.",
  ),
  treeTurns: z.number().describe('`turns`, with those of all its sub-agents.'),
  traceId: z.string().describe('The id of its OpenTelemetry trace, which its log lines have too.'),
  seq: z.number().describe('The seq of the last event.'),
  createdAt: z.string(),
});
export type Run = z.infer<typeof Run>;

/** A run without the totals of its sub-agents, which its own journal does not hold. */
export const OwnRun = Run.omit({ treeUsage: true, treeTurns: true });
export type OwnRun = z.infer<typeof OwnRun>;

export function describeRun(
  { id, seq, createdAt, setup }: Pick<Run, 'id' | 'seq' | 'createdAt'> & { setup: RunSetup },
  progress: Progress,
): OwnRun {
  const { goal, version, model, user, scope, key, metadata, parentId, rootId, forkOf, files, unattended } = setup;
  const fixed = { version, model, user, scope, key, metadata, parentId, rootId, forkOf, files, unattended };
  const [agent, trial] = [setup.agent.name, isIsolated(setup)];
  return { id, goal, agent, ...progress, ...fixed, trial, traceId: traceIdOf(id), seq, createdAt };
}
