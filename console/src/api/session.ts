import { createContext, use } from 'react';
import type { Client, OutputOf } from '../../../src/client/index.ts';
import { hasRole, type Role } from '../../../src/core/run/actor.ts';

export interface Session {
  client: Client;
  me: OutputOf<'users.me'>;
  signOut(): Promise<void>;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error('Nobody is signed in.');
  return session;
}

/** The server has the last word; this only spares people controls that would be refused. */
export function useRole(least: Role): boolean {
  const { name, role, scopes } = useSession().me;
  return hasRole({ user: name, role, scopes }, least);
}
