import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useList, useRead } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { withQuery } from '../paths.ts';
import { Options } from '../ui/form.tsx';
import { useQueryField } from '../ui/use-query-field.ts';

/** The scope on show. Someone who is confined to scopes is always in one. */
export function useScope(): string | undefined {
  const { scopes } = useSession().me;
  return useQueryField('scope')[0] ?? scopes?.[0];
}

export function ScopePicker(): ReactNode {
  const { scopes } = useSession().me;
  const [path, navigate] = useLocation();
  const scope = useScope();
  // Asking for a folder that is not there would be an error, so the root is asked first.
  const root = useRead('files.list', { cursor: 'scope', limit: 20 }, { enabled: !scopes });
  const hasScopes = !!root.data?.data.some((entry) => entry.path === 'scopes' && entry.kind === 'folder');
  const folders = useList('files.list', { path: 'scopes', limit: 500 }, { enabled: hasScopes });
  const names = scopes ?? folders.data?.map((folder) => folder.path.slice('scopes/'.length)) ?? [];
  if (names.length === 0) return null;
  return (
    <select
      aria-label="Scope"
      value={scope ?? ''}
      onChange={({ target }) => navigate(withQuery(path, { scope: target.value }))}
    >
      {!scopes && <option value="">No scope</option>}
      <Options values={names} />
    </select>
  );
}
