import type { ReactNode } from 'react';
import { oneLine } from '../../../src/core/run/text.ts';
import { useTitle } from '../ui/page.tsx';

interface Props {
  goal: string;
  meta: ReactNode;
  actions: ReactNode;
  tabs: ReactNode;
  aside: ReactNode;
  /** A narrow screen has room for the aside or the rest, and this picks the aside. */
  showsAside: boolean;
  children: ReactNode;
}

/** What a run's page and its replay share. */
export function RunFrame({ goal, meta, actions, tabs, aside, showsAside, children }: Props): ReactNode {
  useTitle(goal);
  return (
    <div className={showsAside ? 'run run-shows-aside' : 'run'}>
      <header className="run-header">
        <h1>{oneLine(goal, 300)}</h1>
        <div className="meta">{meta}</div>
        {actions}
        {tabs}
      </header>
      <div className="run-body">{children}</div>
      <section className="run-aside" aria-label="Details" tabIndex={0}>
        {aside}
      </section>
    </div>
  );
}

export function Pane({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <section className="pane" aria-label={label} tabIndex={0}>
      <div className="column stack">{children}</div>
    </section>
  );
}
