import { z } from 'zod';
import { Actor } from './actor.ts';

export const AgentVersion = z.object({
  id: z.string().describe('A hash of the definition, the model id, the skills and the built-in prompts.'),
  agent: z.string(),
  model: z.string(),
  skills: z.string().describe('A hash of the skills.'),
  prompts: z.string().describe('A hash of the built-in prompts.'),
  source: z.string().describe("The agent's file."),
  createdAt: z.string().describe('When it was first used.'),
});
export type AgentVersion = z.infer<typeof AgentVersion>;

/** Above a half, too few runs would be left to compare the candidate with. */
export const Share = z.number().positive().max(0.5).describe('The part of new runs that a candidate gets.');

/** Which side of a canary a run fell on, and the candidate's chance of getting it. */
export const CanaryDraw = z.object({ candidateId: z.string(), arm: z.enum(['current', 'candidate']), share: Share });
export type CanaryDraw = z.infer<typeof CanaryDraw>;

export const Candidate = z.object({
  id: z.string(),
  agent: z.string(),
  status: z
    .enum(['evaluating', 'rejected', 'passed', 'canary', 'withdrawn', 'promoted'])
    .describe('passed: through the gate, and waiting for a person to release it.'),
  share: Share,
  version: z.string(),
  createdAt: z.string(),
  note: z.string().describe('Why it was proposed.'),
  reason: z.string().nullable().describe('Why it has this status.'),
  source: z.string(),
  baseVersion: z.string().describe('The version that it would replace.'),
  baseFile: z.string().nullable().describe("The hash of the agent's file when it was proposed, if it had one."),
  evaluationId: z.string(),
  proposedBy: Actor,
  needsRelease: z.boolean().describe('Whether it was proposed by an agent, or by someone who may not change agents.'),
});
export type Candidate = z.infer<typeof Candidate>;
