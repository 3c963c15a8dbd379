import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Evaluation, EvaluationReport, TrialResult } from '../../../src/features/evals/evaluation.ts';
import { useRead } from '../api/queries.ts';
import { useRole } from '../api/session.ts';
import { money, percent, sentenceCase, shortVersion } from '../format.ts';
import { runPath } from '../paths.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Icon } from '../ui/icon.tsx';
import { Meter } from '../ui/meter.tsx';
import { Section, Table } from '../ui/page.tsx';
import { Badge, Loaded, Notice } from '../ui/states.tsx';
import { useToast } from '../ui/toast.tsx';
import { BarChart, Rate } from './charts.tsx';

const METRICS = {
  passRate: { title: 'Pass rate', format: percent, full: 1 },
  usd: { title: 'Cost', format: money },
  wastedCalls: { title: 'Wasted calls', format: (calls: number) => calls.toFixed(2) },
};

const TRIALS = {
  passed: { icon: 'done', ink: 'ink-good' },
  failed: { icon: 'failed', ink: 'ink-bad' },
  unfinished: { icon: 'ring', ink: 'ink-neutral' },
} as const;

export function Verdict({ evaluation: { status, gate, progress } }: { evaluation: Evaluation }): ReactNode {
  if (status === 'running') return <Badge tone="active">{`${progress.done} of ${progress.total}`}</Badge>;
  if (status === 'cancelled') return <Badge>Cancelled</Badge>;
  return gate?.passed ? <Badge tone="good">Gate passed</Badge> : <Badge tone="bad">Gate failed</Badge>;
}

function trialMark({ verdict, runId }: TrialResult, index: number): ReactNode {
  const mark = <Icon name={TRIALS[verdict].icon} label={`Trial ${index + 1} ${verdict}`} />;
  return (
    <span key={index} className={`trial ${TRIALS[verdict].ink}`}>
      {runId ? <Link href={runPath(runId)}>{mark}</Link> : mark}
    </span>
  );
}

function Controls({ evaluation: { id, status } }: { evaluation: Evaluation }): ReactNode {
  const toast = useToast();
  const [mayCancel, maySetBaseline] = [useRole('member'), useRole('approver')];
  if (status === 'running' && mayCancel) {
    return (
      <ActionButton operation="evals.cancel" input={{ id }} icon="stop">
        Cancel
      </ActionButton>
    );
  }
  if (status !== 'completed' || !maySetBaseline) return null;
  return (
    <ActionButton
      operation="evals.baseline"
      input={{ id }}
      onDone={({ path }) => toast(`Saved as ${path}.`)}
      ask={{
        title: 'Make this the baseline?',
        text: 'Later evaluations must match it.',
        confirm: 'Save',
        danger: false,
      }}
    >
      Make baseline
    </ActionButton>
  );
}

function Results({ report }: { report: EvaluationReport }): ReactNode {
  const { agent, version, gate, status, progress, cases, mix } = report;
  const mixed = mix.map(({ kind, share, target }) => `${percent(share)} ${kind} (aim: ${percent(target)})`);
  const missedIn = (trials: TrialResult[]): string => [...new Set(trials.flatMap(({ reasons }) => reasons))].join('\n');
  return (
    <div className="sections">
      <div className="stack">
        <div className="heading">
          <nav className="crumbs" aria-label="Path">
            <Link href="/quality/evaluations">Evaluations</Link>
            <Icon name="forward" />
            <h2>{`${agent} ${shortVersion(version)}`}</h2>
            <Verdict evaluation={report} />
          </nav>
          <Controls evaluation={report} />
        </div>
        {status === 'running' && <Meter share={progress.done / progress.total} />}
        {gate?.failures.map((failure) => (
          <Notice key={failure} tone="bad">
            {failure}
          </Notice>
        ))}
        {gate?.notes.map((note) => (
          <Notice key={note}>{note}</Notice>
        ))}
      </div>
      {!!gate?.metrics.length && (
        <Section title="Against the baseline">
          <div className="charts">
            {gate.metrics.map(({ name, baseline, current, worse }) => (
              <BarChart
                key={name}
                {...METRICS[name]}
                bars={[
                  { name: 'Baseline', value: baseline },
                  { name: worse ? 'This one (worse)' : 'This one', value: current },
                ]}
              />
            ))}
          </div>
        </Section>
      )}
      <Section title="Cases" about={`${mixed.join(', ')}.`}>
        <Table
          label="Results by case"
          items={cases}
          columns={{
            Case: ({ name }) => <p className="case-name">{name}</p>,
            Trials: ({ trials }) => trials.map(trialMark),
            'Pass rate': ({ passRate }) => <Rate rate={passRate} />,
            Kind: ({ kind }) => sentenceCase(kind),
            Cost: ({ usd }) => money(usd.mean),
            Missed: ({ trials }) => <p className="plain">{missedIn(trials) || '–'}</p>,
          }}
        />
      </Section>
    </div>
  );
}

export function EvaluationView({ id }: { id: string }): ReactNode {
  const { data } = useRead('evals.get', { id }, { live: true });
  const report = useRead('evals.report', { id }, { asOf: `${data?.status} ${data?.progress.done}` });
  return <Loaded query={report}>{(loaded) => <Results report={loaded} />}</Loaded>;
}
