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

/** The canary arm that a run was assigned to, and the probability of the candidate arm. */
export const CanaryDraw = z.object({ candidateId: z.string(), arm: z.enum(['current', 'candidate']), share: Share });
export type CanaryDraw = z.infer<typeof CanaryDraw>;
