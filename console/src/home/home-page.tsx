import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { Approval } from '../../../src/core/run/approvals.ts';
import { oneLine } from '../../../src/core/run/text.ts';
import { useAction, useList } from '../api/queries.ts';
import { useRole } from '../api/session.ts';
import { useGoal } from '../api/use-goal.ts';
import { Emblem } from '../inbox/request-heading.tsx';
import { subjectOf } from '../inbox/subject.ts';
import { useInbox } from '../inbox/use-inbox.ts';
import { runPath } from '../paths.ts';
import { lookOf } from '../run/status.tsx';
import { Button } from '../ui/button.tsx';
import { Icon, type IconName } from '../ui/icon.tsx';
import { Row, Section, useTitle } from '../ui/page.tsx';
import { Empty, Failure, Listed, Needs } from '../ui/states.tsx';
import { Ago } from '../ui/text.tsx';
import { useScope } from '../workspace/scope.tsx';
import { GoalBox } from './goal-box.tsx';
import { RunRows } from './run-rows.tsx';

const MOST_SHOWN = 5;

interface Need {
  runId: string;
  icon: IconName;
  title: string;
  goal?: string;
  since: string;
}

function NeedRow({ runId, icon, title, goal = '…', since }: Need): ReactNode {
  return (
    <Row
      href={runPath(runId)}
      lead={<Emblem icon={icon} />}
      title={oneLine(title)}
      detail={<span className="truncated">{oneLine(goal)}</span>}
    >
      <span className="muted small wide-only">
        <Ago time={since} />
      </span>
      <Icon name="forward" />
    </Row>
  );
}

function ApprovalRow({ approval }: { approval: Approval }): ReactNode {
  const { runId, createdAt } = approval;
  const goal = useGoal(runId);
  return <NeedRow runId={runId} icon="shield" title={`Allow ${subjectOf(approval)}?`} goal={goal} since={createdAt} />;
}

function NeedsYou(): ReactNode {
  const { approvals = [], questions = [] } = useInbox().data ?? {};
  const { data: paused = [] } = useList('runs.list', { status: ['paused'], limit: MOST_SHOWN }, { live: true });
  const rows = [
    ...approvals.map((approval) => <ApprovalRow key={approval.id} approval={approval} />),
    ...[...questions, ...paused.filter(({ question }) => !question || question.from)].map((run) => {
      const { icon, name } = lookOf(run);
      const title = run.question?.text ?? name;
      return (
        <NeedRow
          key={`${name} ${run.id}`}
          runId={run.id}
          icon={icon}
          title={title}
          goal={run.goal}
          since={run.updatedAt}
        />
      );
    }),
  ];
  if (rows.length === 0) return null;
  return (
    <Section title="Needs you" actions={<Link href="/inbox">Open the inbox</Link>}>
      <ul className="card rows">{rows.slice(0, MOST_SHOWN)}</ul>
    </Section>
  );
}

function NoRunsYet(): ReactNode {
  const [, navigate] = useLocation();
  const start = useAction('runs.create', ({ id }) => navigate(runPath(id)));
  const scope = useScope();
  const startDemo = (): void => start.mutate({ goal: 'Turn my notes into a weekly report', agent: 'demo', scope });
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
