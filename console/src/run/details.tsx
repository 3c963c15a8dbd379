import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { OutputOf } from '../../../src/client/index.ts';
import { hasEnded, type PlanStep, type Run } from '../../../src/core/run/run.ts';
import { oneLine } from '../../../src/core/run/text.ts';
import { promptTokens } from '../../../src/core/run/usage.ts';
import { useList } from '../api/queries.ts';
import { useRole, useSession } from '../api/session.ts';
import { cachedShare, compact, duration, money, percent, sentenceCase } from '../format.ts';
import { runPath } from '../paths.ts';
import { MakeCase } from '../quality/cases.tsx';
import { ActionButton } from '../ui/action-button.tsx';
import { DownloadButton } from '../ui/download.tsx';
import { Icon } from '../ui/icon.tsx';
import { Meter } from '../ui/meter.tsx';
import { Facts, Section } from '../ui/page.tsx';
import { Listed } from '../ui/states.tsx';
import { lookOf } from './status.tsx';

const STEP_ICONS = { pending: 'ring', active: 'current', done: 'done', skipped: 'ban' } as const;

export function Plan({ steps }: { steps: PlanStep[] }): ReactNode {
  if (steps.length === 0) return null;
  const done = steps.filter(({ status }) => status === 'done').length;
  return (
    <Section title="Plan" actions={<span className="muted small">{`${done} of ${steps.length}`}</span>}>
      <ol className="steps">
        {steps.map(({ title, status, confidence }, index) => (
          <li key={index} className={`step-${status}`}>
            <Icon name={STEP_ICONS[status]} label={sentenceCase(status)} />
            <span>
              {title} {confidence !== undefined && <span className="muted">({percent(confidence)} sure)</span>}
            </span>
          </li>
        ))}
      </ol>
    </Section>
  );
}

type SpendingProps = Pick<Run, 'usage' | 'treeUsage' | 'treeTurns' | 'limits'>;

export function Spending({ usage: own, treeUsage: usage, treeTurns: turns, limits }: SpendingProps): ReactNode {
  return (
    <Section title="Cost">
      <p className="figure">
        {money(usage.usd)}{' '}
        <span className="muted small">
          of {money(limits.usd)}
          {usage.estimated && ', estimated'}
        </span>
      </p>
      <Meter share={usage.usd / limits.usd} />
      <Facts
        facts={{
          'Of that, sub-agents': usage.usd > own.usd ? money(usage.usd - own.usd) : undefined,
          Turns: `${turns} of ${limits.turns}`,
          'Working time': duration(usage.ms),
          'Tokens in': compact(promptTokens(usage)),
          'From the cache': percent(cachedShare(usage)),
          'Tokens out': compact(usage.outputTokens),
        }}
      />
    </Section>
  );
}

type RunView = OutputOf<'runs.get'>;

function SubAgents({ run }: { run: RunView }): ReactNode {
  const children = useList('runs.list', { parentId: run.id }, { live: !hasEnded(run.status) });
  if (!children.data?.length) return null;
  return (
    <Section title="Sub-agents">
      <Listed list={children} empty={null}>
        {(runs) => (
          <ul className="steps">
            {runs.toReversed().map((child) => {
              const { icon, name, tone } = lookOf(child);
              return (
                <li key={child.id}>
                  <span className={`ink-${tone}`}>
                    <Icon name={icon} label={name} />
                  </span>
                  <Link href={runPath(child.id)}>{oneLine(child.goal, 80)}</Link>
                  <span className="muted pushed">{money(child.treeUsage.usd)}</span>
                </li>
              );
            })}
          </ul>
        )}
      </Listed>
    </Section>
  );
}

function Links({ run }: { run: RunView }): ReactNode {
  const { id, temporalUrl, status } = run;
  const [, navigate] = useLocation();
  const { me } = useSession();
  const mayCurate = useRole('approver');
  const mayDelete = useRole(run.user === me.name ? 'member' : 'approver');
  return (
    <div className="links">
      <Link className="button button-quiet" href={runPath(id, 'replay')}>
        <Icon name="play" />
        Replay step by step
      </Link>
      {temporalUrl && (
        <a className="button button-quiet" href={temporalUrl} target="_blank" rel="noreferrer">
          <Icon name="external" />
          Open in Temporal UI
        </a>
      )}
      <DownloadButton kind="quiet" operation="runs.trajectory" input={{ id }} saveAs={`${id}.jsonl`}>
        Download the trajectory
      </DownloadButton>
      {hasEnded(status) && mayCurate && (
        <MakeCase runId={id} button={{ kind: 'quiet', icon: 'plus', children: 'Make an evaluation case' }} />
      )}
      {hasEnded(status) && mayDelete && (
        <ActionButton
          kind="quiet"
          icon="trash"
          operation="runs.delete"
          input={{ id }}
          onDone={() => navigate('/runs')}
          ask={{
            title: 'Delete this run?',
            text: 'Its record and those of its sub-agents go for good. The files that it changed stay as they are.',
            confirm: 'Delete',
          }}
        >
          Delete the run
        </ActionButton>
      )}
    </div>
  );
}

export function Details({ run }: { run: RunView }): ReactNode {
  return (
    <>
      <Plan steps={run.plan} />
      <SubAgents key={String(hasEnded(run.status))} run={run} />
      <Spending {...run} />
      <Section title="About">
        <Facts
          facts={{
            Model: run.model,
            Version: <code>{run.version}</code>,
            'Started by': run.user,
            Scope: run.scope,
            Parent: run.parentId && <Link href={runPath(run.parentId)}>Open</Link>,
            'Forked from': run.forkOf && <Link href={runPath(run.forkOf.runId)}>Turn {run.forkOf.afterTurn}</Link>,
          }}
        />
      </Section>
      <Links run={run} />
    </>
  );
}
