import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { runPath } from '../paths.ts';
import { Icon, type IconName } from '../ui/icon.tsx';
import { Ago } from '../ui/text.tsx';

export function Emblem({ icon }: { icon: IconName }): ReactNode {
  return (
    <span className="emblem tone-warn">
      <Icon name={icon} />
    </span>
  );
}

/** The top of an approval or a question. */
export function RequestHeading({ icon, children }: { icon: IconName; children: ReactNode }): ReactNode {
  return (
    <div className="request-heading">
      <Emblem icon={icon} />
      <div>{children}</div>
    </div>
  );
}

/** Which run asks, and since when. */
export function Origin({ runId, goal, since }: { runId: string; goal?: string; since: string }): ReactNode {
  return (
    <p className="meta">
      <Link className="truncated" href={runPath(runId)}>
        {goal ?? 'Open the run'}
      </Link>
      <Ago time={since} />
    </p>
  );
}
