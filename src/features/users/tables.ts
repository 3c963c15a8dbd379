import type { Role } from '../../core/run/actor.ts';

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
