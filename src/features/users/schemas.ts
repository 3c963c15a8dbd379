import { z } from 'zod';
import { Role } from '../../core/run/actor.ts';

export const User = z.object({
  name: z.string(),
  role: Role,
  scopes: z.array(z.string()).nullable().describe('The only scopes within reach, or null for everything.'),
  createdAt: z.string(),
});
export type User = z.infer<typeof User>;

/** All that is kept of a token, apart from its hash. */
export const Token = z.object({
  id: z.string(),
  user: z.string(),
  label: z.string(),
  agent: z.boolean().describe("Whether it is an agent's, which no human-only operation accepts."),
  createdAt: z.string(),
  expiresAt: z.string().nullable(),
});
export type Token = z.infer<typeof Token>;
