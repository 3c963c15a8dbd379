import { type ReactNode, useEffect, useState } from 'react';
import type { OutputOf } from '../../../src/client/index.ts';
import { hasEnded, type Run } from '../../../src/core/run/run.ts';
import { useList, useRead } from '../api/queries.ts';
import { useRole } from '../api/session.ts';
import { ApprovalCard } from '../inbox/approval-card.tsx';
import { QuestionCard } from '../inbox/question-card.tsx';
import { RequestList } from '../inbox/request-list.tsx';
import { runPath } from '../paths.ts';
import { Icon } from '../ui/icon.tsx';
import { Tabs } from '../ui/page.tsx';
import { Failure, Listed, Loaded, Loading, Needs } from '../ui/states.tsx';
import { Ago } from '../ui/text.tsx';
import { Changes, useChangeCount } from './changes.tsx';
import { Details } from './details.tsx';
import { MessageBox } from './message-box.tsx';
import { ReportView } from './report.tsx';
import { ForkDialog, RunActions } from './run-actions.tsx';
import { Pane, RunFrame } from './run-frame.tsx';
import { StatusBadge } from './status.tsx';
import type { Timeline } from './timeline.ts';
import { TimelineView } from './timeline-view.tsx';
import { useTimeline } from './use-timeline.ts';

/** A busy run is read again this often at most. */
const REREAD_MS = 400;

/** Follows a value that may change very often, at a pace that is safe to ask the server at. */
function usePaced<Value>(value: Value): Value {
  const [paced, setPaced] = useState({ value, at: 0 });
  useEffect(() => {
    if (value === paced.value) return;
    // A browser wraps a delay to 32 bits, so one far below zero can become a wait of weeks.
    const wait = Math.max(0, paced.at + REREAD_MS - Date.now());
    const timer = setTimeout(() => setPaced({ value, at: Date.now() }), wait);
    return () => clearTimeout(timer);
  }, [value, paced]);
  return paced.value;
}

function RunMessageBox({ run: { id, status, question } }: { run: Run }): ReactNode {
  if (question && status !== 'paused')
    return <MessageBox runId={id} questionId={question.id} prompt="Type an answer" />;
  return (
    <MessageBox runId={id} questionId={null} prompt={status === 'completed' ? 'Ask for more' : 'Steer the agent'} />
  );
}

function Requests({ run }: { run: Run }): ReactNode {
  const { id, status, reason, question } = run;
  const approvals = useList('approvals.list', { runId: id }, { live: true, asOf: `${status} ${reason}` });
  const cards = (approvals.data ?? []).map((approval) => (
    <ApprovalCard key={approval.id} approval={approval} within={id} />
  ));
  if (question) cards.push(<QuestionCard key={question.id} run={run} within={id} />);
  return (
    <Listed list={{ ...approvals, data: cards }} empty={null}>
      {(open) => <RequestList cards={open} followsEnd />}
    </Listed>
  );
}

function Activity({ run, timeline }: { run: Run; timeline: Timeline }): ReactNode {
  const [forkAfter, setForkAfter] = useState<number>();
  const mayAct = useRole('member');
  const isThinking = timeline.statusInfo.status === 'running' && !timeline.draft && timeline.openCalls.size === 0;
  if (timeline.seq === 0) return <Loading />;
  return (
    <>
      <TimelineView timeline={timeline} runId={run.id} onFork={mayAct ? setForkAfter : undefined}>
        {isThinking && (
          <p className="note">
            <Icon name="spinner" />
            Thinking…
          </p>
        )}
        {!hasEnded(run.status) && <Requests run={run} />}
      </TimelineView>
      {run.status !== 'cancelled' && (
        <div className="column run-footer">
          <Needs role="member" to="steer a run">
            <RunMessageBox run={run} />
          </Needs>
        </div>
      )}
      {forkAfter !== undefined && (
        <ForkDialog id={run.id} afterTurn={forkAfter} onClose={() => setForkAfter(undefined)} />
      )}
    </>
  );
}

function RunReport({ run: { id, status, seq } }: { run: Run }): ReactNode {
  const report = useRead('runs.report', { id }, { asOf: hasEnded(status) ? seq : status, live: status === 'running' });
  return <Loaded query={report}>{(data) => <ReportView report={data} />}</Loaded>;
}

function RunView({ run, tab, reread }: { run: OutputOf<'runs.get'>; tab?: string; reread(): unknown }): ReactNode {
  const { id, goal, agent, createdAt } = run;
  const { timeline, error } = useTimeline(run);
  const seen = usePaced(timeline.seq);
  const filesAsOf = usePaced(timeline.filesChangedAt);
  const { total } = useChangeCount(id, filesAsOf);

  useEffect(() => {
    if (seen > run.seq) reread();
  }, [seen, run.seq, reread]);

  const tabs = [
    { href: runPath(id), name: 'Activity' },
    { href: runPath(id, 'changes'), name: <>Changes {total > 0 && <span className="tally">{total}</span>}</> },
    { href: runPath(id, 'report'), name: 'Report' },
    { href: runPath(id, 'details'), name: 'Details', className: 'narrow-only' },
  ];
  return (
    <RunFrame
      goal={goal}
      meta={
        <>
          <span role="status">
            <StatusBadge run={run} />
          </span>
          <span className="wide-only">{agent}</span>
          <span className="wide-only">
            <Ago time={createdAt} />
          </span>
        </>
      }
      actions={useRole('member') && <RunActions run={run} />}
      tabs={<Tabs label="Run" tabs={tabs} />}
      aside={<Details run={run} />}
      showsAside={tab === 'details'}
    >
      <Failure error={error} />
      {tab === 'changes' && (
        <Pane label="Changes">
          <Changes run={run} asOf={filesAsOf} />
        </Pane>
      )}
      {tab === 'report' && (
        <Pane label="Report">
          <RunReport run={run} />
        </Pane>
      )}
      {/* Kept while another tab is open, and with it whatever has been typed. */}
      <div className="activity" hidden={tab === 'changes' || tab === 'report'}>
        <Activity run={run} timeline={timeline} />
      </div>
    </RunFrame>
  );
}

export function RunPage({ id, tab }: { id: string; tab?: string }): ReactNode {
  const query = useRead('runs.get', { id }, { live: true });
  return <Loaded query={query}>{(run) => <RunView run={run} tab={tab} reread={query.refetch} />}</Loaded>;
}
