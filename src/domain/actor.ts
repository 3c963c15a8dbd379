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
  /** The only scopes within reach, or null for everything. */
  scopes: string[] | null;
  /** Set when an agent acts with the user's rights. `runId` is absent for an agent outside Dogged. */
  agent?: { runId?: string };
}

export const OWNER: Caller = { user: 'owner', role: 'owner', scopes: null };

export function actorOf({ user, agent }: Caller): Actor {
  return agent ? { kind: 'agent', name: agent.runId ?? user } : { kind: 'person', name: user };
}

export function hasRole(caller: Caller, least: Role): boolean {
  return Role.options.indexOf(caller.role) >= Role.options.indexOf(least);
}

export function reachesScope({ scopes }: Caller, scope: string | null): boolean {
  return scopes === null || (scope !== null && scopes.includes(scope));
}
