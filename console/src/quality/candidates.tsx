import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { type ItemOf, useList, useRead } from '../api/queries.ts';
import { money, percent, sentenceCase, shortVersion } from '../format.ts';
import { evaluationPath, runPath } from '../paths.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Button } from '../ui/button.tsx';
import { Comparison } from '../ui/diff.tsx';
import { Section, Table } from '../ui/page.tsx';
import { Badge, Empty, Listed, Loaded, Needs, Notice } from '../ui/states.tsx';
import { Ago, Plain } from '../ui/text.tsx';
import { Rate } from './charts.tsx';

type Candidate = ItemOf<'candidates.list'>;

const TONES = {
  evaluating: 'active',
  rejected: 'bad',
  passed: 'warn',
  canary: 'active',
  withdrawn: 'neutral',
  promoted: 'good',
} as const;

function Change({ candidate: { id, agent, baseVersion } }: { candidate: Candidate }): ReactNode {
  const base = useRead('versions.get', { id: baseVersion });
  const proposed = useRead('candidates.get', { id });
  return (
    <Loaded query={proposed}>
      {({ source }) =>
        !base.isPending && <Comparison name={`agents/${agent}.md`} before={base.data?.source ?? ''} after={source} />
      }
    </Loaded>
  );
}

function Decisions({ candidate: { id, status, share } }: { candidate: Candidate }): ReactNode {
  if (!['evaluating', 'passed', 'canary'].includes(status)) return null;
  return (
    <Needs role="approver" to="decide on a candidate">
      {status === 'passed' && (
        <ActionButton kind="primary" operation="candidates.release" input={{ id }}>
          Try on {percent(share)} of runs
        </ActionButton>
      )}
      {status !== 'evaluating' && (
        <ActionButton
          kind={status === 'canary' ? 'primary' : 'plain'}
          operation="candidates.promote"
          input={{ id }}
          ask={{
            title: 'Promote this version?',
            text: 'All new runs of the agent get it.',
            confirm: 'Promote',
            danger: false,
          }}
        >
          Promote
        </ActionButton>
      )}
      <ActionButton
        operation="candidates.withdraw"
        input={{ id }}
        ask={{ title: 'Withdraw this candidate?', text: 'New runs no longer get it.', confirm: 'Withdraw' }}
      >
        Withdraw
      </ActionButton>
    </Needs>
  );
}

function CandidateCard({ candidate }: { candidate: Candidate }): ReactNode {
  const { agent, version, status, share, note, reason, outdated, comparison, proposedBy, createdAt } = candidate;
  const [showsChange, setShowsChange] = useState(false);
  const isFromRun = proposedBy.kind === 'agent' && proposedBy.name.startsWith('run_');
  const arms = [
    { name: 'Current', ...comparison.current },
    { name: 'Candidate', ...comparison.candidate },
  ];
  return (
    <article className="card padded stack">
      <div className="heading">
        <div>
          <h3>{`${agent} ${shortVersion(version)}`}</h3>
          <p className="meta">
            <span>
              Proposed by {isFromRun ? <Link href={runPath(proposedBy.name)}>an agent</Link> : proposedBy.name}
            </span>
            <Ago time={createdAt} />
            <Link href={evaluationPath(candidate.evaluationId)}>Its evaluation</Link>
          </p>
        </div>
        <Badge tone={TONES[status]}>
          {status === 'canary' ? `Gets ${percent(share)} of runs` : sentenceCase(status)}
        </Badge>
      </div>
      {note && <Plain text={note} />}
      {reason && <p className="muted small">{reason}</p>}
      {outdated && (
        <Notice tone="warn">The agent has changed since the gate, so this gets no runs. Propose it again.</Notice>
      )}
      {(status === 'canary' || comparison.candidate.runs > 0) && (
        <Table
          label="Live runs"
          items={arms}
          columns={{
            Version: ({ name }) => name,
            Runs: ({ runs }) => runs,
            Success: ({ successRate }) => <Rate rate={successRate} />,
            'Mean cost': ({ runs, usdPerRun }) => (runs > 0 ? money(usdPerRun) : '–'),
          }}
        />
      )}
      {showsChange && <Change candidate={candidate} />}
      <div className="actions">
        <Decisions candidate={candidate} />
        <Button aria-expanded={showsChange} onClick={() => setShowsChange(!showsChange)}>
          {showsChange ? 'Hide the change' : 'Show the change'}
        </Button>
      </div>
    </article>
  );
}

export function Candidates({ agent }: { agent?: string }): ReactNode {
  const candidates = useList('candidates.list', { agent, limit: 10 }, { live: true });
  return (
    <Section
      title="Candidates"
      about="A new version that passes the gate is tried on a share of real runs, until you promote it."
    >
      <Listed
        list={candidates}
        empty={
          <Empty icon="fork" title="No candidate yet">
            <p>
              <Link href="/">Give a goal</Link> to the agent <code>improver</code>, and it proposes a better prompt from
              reports and feedback.
            </p>
          </Empty>
        }
      >
        {(items) => items.map((candidate) => <CandidateCard key={candidate.id} candidate={candidate} />)}
      </Listed>
    </Section>
  );
}
