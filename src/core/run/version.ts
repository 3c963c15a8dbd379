import { z } from 'zod';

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
