import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { useAction, useList } from '../api/queries.ts';
import { useRole } from '../api/session.ts';
import { cardsOf } from '../inbox/inbox-page.tsx';
import { useInbox } from '../inbox/use-inbox.ts';
import { runPath } from '../paths.ts';
import { Button } from '../ui/button.tsx';
import { Section, useTitle } from '../ui/page.tsx';
import { Empty, Failure, Listed, Needs } from '../ui/states.tsx';
import { GoalBox } from './goal-box.tsx';
import { RunRows } from './run-rows.tsx';

const CARDS_SHOWN = 2;

function NeedsYou(): ReactNode {
  const cards = cardsOf(useInbox()) ?? [];
  const { data: paused = [] } = useList('runs.list', { status: ['paused'], limit: 5 }, { live: true });
  if (cards.length + paused.length === 0) return null;
  return (
    <Section title="Needs you" actions={cards.length > CARDS_SHOWN && <Link href="/inbox">See all in the inbox</Link>}>
      {cards.slice(0, CARDS_SHOWN)}
      {paused.length > 0 && <RunRows runs={paused} />}
    </Section>
  );
}

function NoRunsYet(): ReactNode {
  const [, navigate] = useLocation();
  const start = useAction('runs.create', ({ id }) => navigate(runPath(id)));
  const startDemo = (): void => start.mutate({ goal: 'Turn my notes into a weekly report', agent: 'demo' });
  return (
    <Empty icon="play" title="No runs yet">
      <p>Each goal becomes a run, which you can watch and steer. The demo needs no API key.</p>
      {useRole('member') && (
        <Button busy={start.isPending} onClick={startDemo}>
          Try the demo
        </Button>
      )}
      <Failure error={start.error} />
    </Empty>
  );
}

export function HomePage(): ReactNode {
  useTitle('Home');
  const recent = useList('runs.list', { limit: 8 }, { live: true });
  return (
    <div className="page page-narrow">
      <div className="hero">
        <h1>What do you want done?</h1>
        <Needs role="member" to="start a run">
          <GoalBox />
        </Needs>
      </div>
      <NeedsYou />
      <Section title="Recent runs" actions={recent.more && <Link href="/runs">All runs</Link>}>
        <Listed list={{ ...recent, more: undefined }} empty={<NoRunsYet />}>
          {(runs) => <RunRows runs={runs} />}
        </Listed>
      </Section>
    </div>
  );
}
