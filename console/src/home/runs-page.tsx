import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Status } from '../../../src/core/run/run.ts';
import { useList } from '../api/queries.ts';
import { AgentOptions } from '../run/fields.tsx';
import { Options } from '../ui/form.tsx';
import { Icon } from '../ui/icon.tsx';
import { Page } from '../ui/page.tsx';
import { Empty, Listed } from '../ui/states.tsx';
import { useQueryField } from '../ui/use-query-field.ts';
import { RunRows } from './run-rows.tsx';

export function RunsPage(): ReactNode {
  const [status, setStatus] = useQueryField('status');
  const [agent, setAgent] = useQueryField('agent');
  const runs = useList('runs.list', { status: status ? [status as Status] : undefined, agent }, { live: true });
  return (
    <Page
      title="Runs"
      actions={
        <>
          <select aria-label="Status" value={status ?? ''} onChange={({ target }) => setStatus(target.value)}>
            <option value="">Any status</option>
            <Options values={Status.options} />
          </select>
          <select aria-label="Agent" value={agent ?? ''} onChange={({ target }) => setAgent(target.value)}>
            <option value="">Any agent</option>
            <AgentOptions />
          </select>
          <Link className="button button-plain" href="/runs/replay">
            <Icon name="play" />
            Replay a file
          </Link>
        </>
      }
    >
      <Listed
        list={runs}
        empty={
          <Empty icon="list" title={status || agent ? 'No run matches' : 'No runs yet'}>
            {status || agent ? <Link href="/runs">Clear the filters</Link> : <Link href="/">Start with a goal</Link>}
          </Empty>
        }
      >
        {(items) => <RunRows runs={items} />}
      </Listed>
    </Page>
  );
}
