import type { ReactNode } from 'react';
import type { Run } from '../../../src/core/run/run.ts';
import { count, oneLine } from '../../../src/core/run/text.ts';
import { money } from '../format.ts';
import { runPath } from '../paths.ts';
import { StatusBadge } from '../run/status.tsx';
import { Row } from '../ui/page.tsx';
import { Ago } from '../ui/text.tsx';

export function RunRows({ runs }: { runs: Run[] }): ReactNode {
  return (
    <ul className="card rows">
      {runs.map((run) => (
        <Row
          key={run.id}
          href={runPath(run.id)}
          title={oneLine(run.goal)}
          detail={
            <>
              <Ago time={run.createdAt} />
              <span>{run.parentId ? `${run.agent} (sub-agent)` : run.agent}</span>
              {run.scope && <span>{run.scope}</span>}
              <span className="wide-only">{count(run.treeTurns, 'turn')}</span>
              <span className="wide-only">{money(run.treeUsage.usd)}</span>
            </>
          }
        >
          <StatusBadge run={run} />
        </Row>
      ))}
    </ul>
  );
}
