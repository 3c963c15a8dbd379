import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { clip } from '../../../src/core/run/text.ts';
import type { VersionStatistics } from '../../../src/features/reports/statistics.ts';
import { useList, useRead } from '../api/queries.ts';
import { duration, money, percent, shortVersion } from '../format.ts';
import { Facts, Section, Table } from '../ui/page.tsx';
import { Empty, Listed, Loaded } from '../ui/states.tsx';
import { Ago } from '../ui/text.tsx';
import { BarChart } from './charts.tsx';

const MOST_CHARTED = 8;

function Versions({ versions }: { versions: VersionStatistics[] }): ReactNode {
  const charted = versions
    .toSorted((a, b) => b.lastAt.localeCompare(a.lastAt))
    .slice(0, MOST_CHARTED)
    .sort((a, b) => a.agent.localeCompare(b.agent) || a.firstAt.localeCompare(b.firstAt));
  const barsOf = (measure: 'successRate' | 'meanUsd' | 'wastedRate') =>
    charted.map((each) => ({ name: `${clip(each.agent, 16)} ${shortVersion(each.version)}`, value: each[measure] }));
  return (
    <>
      <div className="charts">
        <BarChart title="Success" bars={barsOf('successRate')} format={percent} full={1} />
        <BarChart title="Cost per run" bars={barsOf('meanUsd')} format={money} />
        <BarChart title="Wasted calls" bars={barsOf('wastedRate')} format={percent} full={1} />
      </div>
      <Table
        label="Statistics by version"
        items={versions}
        columns={{
          Agent: ({ agent }) => agent,
          Version: ({ version }) => <code>{shortVersion(version)}</code>,
          Runs: ({ runs }) => runs,
          Success: ({ successRate }) => percent(successRate),
          Cost: ({ meanUsd }) => money(meanUsd),
          Turns: ({ meanTurns }) => meanTurns.toFixed(1),
          Time: ({ meanMs }) => duration(meanMs),
          'Rated bad': ({ bad }) => bad,
          'Last used': ({ lastAt }) => <Ago time={lastAt} />,
        }}
      />
    </>
  );
}

export function Overview({ agent }: { agent?: string }): ReactNode {
  const total = useRead('stats.total', { agent });
  const versions = useList('stats.agents', { agent });
  const tools = useList('stats.tools', { agent, limit: 10 });
  if (total.data?.runs === 0) {
    return (
      <Empty icon="chart" title="Nothing to measure yet">
        <p>Success, cost and wasted calls show here once runs have ended.</p>
        <Link href="/">Start with a goal</Link>
      </Empty>
    );
  }
  return (
    <Loaded query={total}>
      {({ runs, successRate, meanUsd, wastedRate }) => (
        <div className="sections">
          <Facts
            tiles
            facts={{
              'Runs ended': runs.toLocaleString('en-US'),
              Achieved: percent(successRate),
              'Cost per run': money(meanUsd),
              'Wasted calls': percent(wastedRate),
            }}
          />
          <Section
            title="By version"
            about="A version is an agent’s file, model and skills. The charts show older ones first."
          >
            <Listed list={versions} empty={null}>
              {(items) => <Versions versions={items} />}
            </Listed>
          </Section>
          <Section title="By tool">
            <Listed list={tools} empty={<p className="muted">No tool has been called.</p>}>
              {(items) => (
                <Table
                  label="Statistics by tool"
                  items={items}
                  columns={{
                    Tool: ({ tool }) => <code>{tool}</code>,
                    Calls: ({ calls }) => calls,
                    Success: (tool) => percent(tool.successRate),
                    Wasted: (tool) => percent(tool.wastedRate),
                    Denied: ({ denied }) => denied,
                    Time: ({ meanMs }) => duration(meanMs),
                  }}
                />
              )}
            </Listed>
          </Section>
        </div>
      )}
    </Loaded>
  );
}
