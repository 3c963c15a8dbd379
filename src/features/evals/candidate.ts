import { z } from 'zod';
import { Actor } from '../../core/run/actor.ts';
import { Share } from '../../core/run/version.ts';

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
export type Candidate = z.infer<typeof Candidate> & {
  /** The run after which it was withdrawn as clearly worse. It is stored, and not shown. */
  tippedBy?: string;
};
