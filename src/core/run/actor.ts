import { z } from 'zod';

export const Role = z.enum(['viewer', 'member', 'approver', 'owner']);
export type Role = z.infer<typeof Role>;

/** Who sent a message or made a decision, as the journal records it. */
export const Actor = z.object({
  kind: z.enum(['person', 'agent', 'temporal', 'system']),
  name: z.string(),
  onBehalfOf: z.string().optional(),
});
export type Actor = z.infer<typeof Actor>;

export const SYSTEM: Actor = { kind: 'system', name: 'dogged' };

/** The rights behind a request. */
export interface Caller {
  user: string;
  role: Role;
  /** The scopes that the caller may access, or null for all. */
  scopes: string[] | null;
  /** Set when an agent acts with the user's rights. `runId` is absent for an agent outside Dogged. */
  agent?: { runId?: string };
  /** The stored token that the request came with. The owner's own token has no id. */
  tokenId?: string;
}

export const OWNER: Caller = { user: 'owner', role: 'owner', scopes: null };

export const OnBehalfOf = z
  .string()
  .trim()
  .min(1)
  .max(200)
  .regex(/^\P{Cc}*$/u, 'must have no control characters')
  .optional()
  .describe('For a service: the person it acts for. It is recorded, and changes no rights.');

export function actorOf({ user, agent }: Caller, onBehalfOf?: string): Actor {
  const actor: Actor = agent ? { kind: 'agent', name: agent.runId ?? user } : { kind: 'person', name: user };
  return onBehalfOf ? { ...actor, onBehalfOf } : actor;
}

export function hasRole(caller: Caller, least: Role): boolean {
  return Role.options.indexOf(caller.role) >= Role.options.indexOf(least);
}

export function reachesScope({ scopes }: Caller, scope: string | null): boolean {
  return scopes === null || (scope !== null && scopes.includes(scope));
}
