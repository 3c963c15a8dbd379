import type { ReactNode } from 'react';
import { count, oneLine } from '../../../src/core/run/text.ts';
import { useList } from '../api/queries.ts';
import { runPath } from '../paths.ts';
import { Row, Section } from '../ui/page.tsx';
import { Badge, Empty, Listed } from '../ui/states.tsx';

const KINDS = { blocked: 'Blocked', partial: 'Partly done', tool_search: 'No such tool' };

export function Unmet({ agent }: { agent?: string }): ReactNode {
  const unmet = useList('stats.unmet', { agent });
  return (
    <Section title="Unmet requests" about="What people asked for and did not get, most frequent first.">
      <Listed
        list={unmet}
        empty={
          <Empty icon="done" title="No request has gone unmet">
            Goals that end blocked or partly done show here, with tools that agents looked for in vain.
          </Empty>
        }
      >
        {(items) => (
          <ul className="card rows">
            {items.map((item, index) => (
              <Row
                key={index}
                href={runPath(item.runId)}
                title={oneLine(item.text)}
                detail={`${count(item.count, 'run')}: ${oneLine(item.detail)}`}
              >
                <Badge tone="warn">{KINDS[item.kind]}</Badge>
              </Row>
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}
