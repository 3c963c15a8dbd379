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

export type UserTables = {
  users: { name: string; role: Role; scopes: string | null; created_at: string };
  tokens: {
    id: string;
    hash: string;
    user_name: string;
    label: string;
    holder: 'person' | 'agent';
    created_at: string;
    expires_at: string | null;
  };
};
