import type { ReactNode } from 'react';
import { isPassing } from '../../../src/client/index.ts';
import type { Role } from '../../../src/core/run/actor.ts';
import { type List, statusOf } from '../api/queries.ts';
import { useRole, useSession } from '../api/session.ts';
import { Button } from './button.tsx';
import { Icon, type IconName } from './icon.tsx';

export type Tone = 'neutral' | 'active' | 'good' | 'warn' | 'bad';

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge tone-${tone}`}>{children}</span>;
}

interface NoticeProps {
  tone?: Tone;
  children: ReactNode;
  actions?: ReactNode;
}

export function Notice({ tone = 'neutral', children, actions }: NoticeProps): ReactNode {
  const alarming = tone === 'bad' || tone === 'warn';
  return (
    <div className={`notice tone-${tone}`} role={alarming ? 'alert' : undefined}>
      <Icon name={alarming ? 'alert' : 'info'} />
      <div className="notice-text">{children}</div>
      {actions && <div className="actions">{actions}</div>}
    </div>
  );
}

export function Failure({ error }: { error: Error | null | undefined }): ReactNode {
  return error && <Notice tone="bad">{error.message}</Notice>;
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <Icon name={icon} />
      <p className="empty-title">{title}</p>
      <div className="muted">{children}</div>
    </div>
  );
}

export function Loading(): ReactNode {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** What has loaded stays on show while the server is away. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: LoadedProps<Data>): ReactNode {
  if (data !== undefined && (!error || isPassing(error))) return children(data);
  if (!error) return <Loading />;
  return (
    <Empty icon="alert" title={statusOf(error) === 404 ? 'Not found' : 'This could not be loaded'}>
      <p>{error.message}</p>
      <Button onClick={() => void refetch()}>Try again</Button>
    </Empty>
  );
}

interface ListedProps<Item> {
  list: List<Item>;
  empty: ReactNode;
  children(items: Item[]): ReactNode;
}

export function Listed<Item>({ list, empty, children }: ListedProps<Item>): ReactNode {
  return (
    <Loaded query={list}>
      {(items) => (
        <>
          {items.length > 0 ? children(items) : empty}
          {list.more && (
            <div className="more">
              <Button onClick={list.more}>Show more</Button>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

/** Shows its controls to those who may use them, and tells the others why they cannot. */
export function Needs({ role, to, children }: { role: Role; to: string; children?: ReactNode }): ReactNode {
  const { me } = useSession();
  if (useRole(role)) return children;
  return (
    <p className="muted small">
      It takes the role {role} to {to}, and yours is {me.role}. An owner can change that.
    </p>
  );
}
