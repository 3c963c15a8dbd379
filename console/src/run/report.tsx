import type { ReactNode } from 'react';
import type { OutputOf } from '../../../src/client/index.ts';
import { count } from '../../../src/core/run/text.ts';
import type { ReportedCall } from '../../../src/features/reports/report.ts';
import { duration, money, percent, sentenceCase } from '../format.ts';
import { Facts, Row, Section, Table } from '../ui/page.tsx';
import { Badge } from '../ui/states.tsx';

function Listing({ title, about, rows }: { title: string; about?: string; rows: ReactNode[] }): ReactNode {
  if (rows.length === 0) return null;
  return (
    <Section title={title} about={about}>
      <ul className="card rows rows-wrap">{rows}</ul>
    </Section>
  );
}

function callRow({ label, turn, summary, reason }: ReportedCall & { reason?: string | null }, key: number): ReactNode {
  return <Row key={key} title={label} detail={`Turn ${turn}: ${reason ?? summary}`} />;
}

export function ReportView({ report }: { report: OutputOf<'runs.report'> }): ReactNode {
  const delegatedUsd = report.treeUsage.usd - report.usage.usd;
  const costs = { ...report.usdByPurpose, ...(delegatedUsd > 0 && { 'sub-agents': delegatedUsd }) };
  const { totals, plan, path, confidence, omittedTurns } = report;
  return (
    <div className="sections">
      <Facts
        tiles
        facts={{
          Calls: totals.calls,
          Failed: totals.failed,
          Wasted: totals.wasted,
          Confidence: confidence === null ? '–' : percent(confidence),
        }}
      />
      <Listing
        title="Plan against what happened"
        rows={plan.steps.map(({ title, status, foreseen, calls }, key) => (
          <Row
            key={key}
            title={title}
            detail={`${foreseen ? 'In the first plan' : 'Added later'}, ${count(calls, 'call')}`}
          >
            <Badge tone={status === 'done' ? 'good' : 'neutral'}>{sentenceCase(status)}</Badge>
          </Row>
        ))}
      />
      <Listing
        title="Guards that fired"
        rows={report.guards.map(({ guard, turn, text }, key) => (
          <Row key={key} title={sentenceCase(guard)} detail={`Turn ${turn}: ${text}`} />
        ))}
      />
      <Listing title="Failed calls" rows={report.failedCalls.map(callRow)} />
      <Listing
        title="Repeated calls"
        rows={report.wastedCalls.filter(({ wasted }) => wasted === 'repeated').map(callRow)}
      />
      <Listing title="Denied calls" rows={report.deniedCalls.map(callRow)} />
      <Listing
        title="Tools it looked for in vain"
        rows={report.emptySearches.map((query, key) => <Row key={key} title={query} />)}
      />
      <Listing
        title="Feedback"
        rows={report.feedback.map(({ rating, comment = 'No comment', by }, key) => (
          <Row key={key} title={comment} detail={by.name}>
            <Badge tone={rating}>{sentenceCase(rating)}</Badge>
          </Row>
        ))}
      />
      <Listing
        title="Decision path"
        about={omittedTurns > 0 ? `${count(omittedTurns, 'turn')} in the middle left out.` : undefined}
        rows={path.map(({ seq, turn, thought, said, calls, abandoned }) => (
          <Row
            key={seq}
            lead={<span className="muted">{turn}</span>}
            title={said || thought || 'Said nothing'}
            detail={calls.map(({ callId, label }) => <span key={callId}>{label}</span>)}
          >
            {abandoned && <Badge>Abandoned</Badge>}
          </Row>
        ))}
      />
      {report.tools.length > 0 && (
        <Section title="Tools">
          <Table
            label="Calls by tool"
            items={report.tools}
            columns={{
              Tool: ({ tool }) => <code>{tool}</code>,
              Calls: ({ calls }) => calls,
              Failed: ({ failed }) => failed,
              Denied: ({ denied }) => denied,
              Time: ({ ms }) => duration(ms),
            }}
          />
        </Section>
      )}
      <Listing
        title="Cost"
        rows={Object.entries(costs).map(([purpose, usd]) => (
          <Row key={purpose} title={sentenceCase(purpose)}>
            {money(usd)}
          </Row>
        ))}
      />
    </div>
  );
}
