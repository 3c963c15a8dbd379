import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo, useState } from 'react';
import { Link } from 'wouter';
import type { RunEvent } from '../../../src/core/run/events.ts';
import { oneLine } from '../../../src/core/run/text.ts';
import { type TreeMember, withTreeTotals } from '../../../src/core/run/tree.ts';
import {
  type RecordedRun,
  readTrajectory,
  stepsOf,
  type Trajectory,
} from '../../../src/features/history/trajectory.ts';
import { reportFrom } from '../../../src/features/reports/reporter.ts';
import { useSession } from '../api/session.ts';
import { runPath } from '../paths.ts';
import { Button, FileButton } from '../ui/button.tsx';
import { Page } from '../ui/page.tsx';
import { Badge, Empty, Failure, Loaded } from '../ui/states.tsx';
import { Plan, Spending } from './details.tsx';
import { ReportView } from './report.tsx';
import { Pane, RunFrame } from './run-frame.tsx';
import { addEvent, newTimeline, type Timeline } from './timeline.ts';
import { TimelineView } from './timeline-view.tsx';

const VIEWS = ['Activity', 'Report', 'Details'] as const;

function timelineOf(events: RunEvent[]): Timeline {
  const timeline = newTimeline();
  for (const event of events) addEvent(timeline, event);
  return timeline;
}

function spentUntil(time: string, { run: { id, parentId }, events }: RecordedRun): TreeMember {
  const { usage, turns } = timelineOf(events.filter(({ at }) => at <= time));
  return { id, parentId, usage, turns };
}

interface PlayerProps {
  recorded: RecordedRun;
  /** Every run in the file. */
  tree: RecordedRun[];
  actions: ReactNode;
}

function Player({ recorded: { run, events }, tree, actions }: PlayerProps): ReactNode {
  const steps = useMemo(() => stepsOf(events), [events]);
  const [step, setStep] = useState(1);
  const [view, setView] = useState<(typeof VIEWS)[number]>('Activity');
  const shown = useMemo(() => steps.slice(0, step).flatMap((each) => each.events), [steps, step]);
  const timeline = useMemo(() => timelineOf(shown), [shown]);
  const others = tree.filter((other) => other.run !== run).map((other) => spentUntil(shown.at(-1)?.at ?? '', other));
  const sofar = withTreeTotals({ ...run, usage: timeline.usage, turns: timeline.turns }, others);

  return (
    <RunFrame
      goal={run.goal}
      meta={<Badge>Replay</Badge>}
      actions={<div className="actions">{actions}</div>}
      tabs={
        <div className="tabs">
          {VIEWS.map((name) => (
            <button
              key={name}
              type="button"
              className={name === 'Details' ? 'narrow-only' : undefined}
              aria-current={name === view}
              onClick={() => setView(name)}
            >
              {name}
            </button>
          ))}
        </div>
      }
      aside={
        <>
          <Plan steps={timeline.plan} />
          <Spending {...sofar} />
        </>
      }
      showsAside={view === 'Details'}
    >
      {view === 'Report' ? (
        <Pane label="Report">
          <ReportView report={{ ...reportFrom(run.id, shown), treeUsage: sofar.treeUsage }} />
        </Pane>
      ) : (
        <TimelineView timeline={timeline} />
      )}
      <div className="column run-footer scrubber">
        <Button icon="back" label="Previous step" onClick={() => setStep(Math.max(step - 1, 1))} />
        <Button icon="forward" label="Next step" onClick={() => setStep(Math.min(step + 1, steps.length))} />
        <input
          type="range"
          aria-label="Step"
          min={1}
          max={steps.length}
          value={step}
          onChange={({ target }) => setStep(target.valueAsNumber)}
        />
        <output className="muted small">{`${step} of ${steps.length}`}</output>
      </div>
    </RunFrame>
  );
}

function Replay({ trajectory: { runs }, leave }: { trajectory: Trajectory; leave: ReactNode }): ReactNode {
  const [index, setIndex] = useState(0);
  const picker = runs.length > 1 && (
    <select aria-label="Run or sub-agent" value={index} onChange={({ target }) => setIndex(Number(target.value))}>
      {runs.map(({ run }, position) => (
        <option key={run.id} value={position}>
          {position === 0 ? 'The run' : `Sub-agent: ${oneLine(run.goal, 30)}`}
        </option>
      ))}
    </select>
  );
  return (
    <Player
      key={index}
      recorded={runs[index] as RecordedRun}
      tree={runs}
      actions={
        <>
          {picker}
          {leave}
        </>
      }
    />
  );
}

export function RunReplayPage({ id }: { id: string }): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['trajectory', id],
    queryFn: async () => readTrajectory(await (await client.request('runs.trajectory', { id })).text()),
    staleTime: 'static',
    gcTime: 0,
  });
  const leave = (
    <Link className="button button-plain" href={runPath(id)}>
      Back to the run
    </Link>
  );
  return <Loaded query={query}>{(trajectory) => <Replay trajectory={trajectory} leave={leave} />}</Loaded>;
}

export function UploadReplayPage(): ReactNode {
  const read = useMutation({ mutationFn: async (file: File) => readTrajectory(await file.text(), file.name) });
  if (read.data) return <Replay trajectory={read.data} leave={<Button onClick={read.reset}>Close the file</Button>} />;
  return (
    <Page title="Replay a file">
      <Failure error={read.error} />
      <Empty icon="play" title="Step through a run from anywhere">
        <p>Choose a trajectory that was downloaded from a run’s page. It is read in your browser, and not uploaded.</p>
        <FileButton kind="primary" busy={read.isPending} onFiles={([file]) => file && read.mutate(file)}>
          Choose a trajectory
        </FileButton>
      </Empty>
    </Page>
  );
}
