import type { ReactNode } from 'react';
import { Redirect } from 'wouter';
import { useSession } from '../api/session.ts';
import { withQuery } from '../paths.ts';
import { AgentOptions } from '../run/fields.tsx';
import { Page, Tabs } from '../ui/page.tsx';
import { useQueryField } from '../ui/use-query-field.ts';
import { Candidates } from './candidates.tsx';
import { Evaluations } from './evaluations.tsx';
import { Overview } from './overview.tsx';
import { Unmet } from './unmet.tsx';

/** `spansScopes` marks what is out of reach from within one. */
const VIEWS = [
  { path: '', name: 'Overview', View: Overview },
  { path: '/evaluations', name: 'Evaluations', View: Evaluations, spansScopes: true },
  { path: '/canary', name: 'Canary', View: Candidates, spansScopes: true },
  { path: '/unmet', name: 'Unmet', View: Unmet },
];

export function QualityPage({ params: { tab } }: { params: { tab?: string } }): ReactNode {
  const { scopes } = useSession().me;
  const [agent, setAgent] = useQueryField('agent');
  const views = VIEWS.filter(({ spansScopes }) => !(spansScopes && scopes));
  const View = views.find(({ path }) => path.slice(1) === (tab ?? ''))?.View;
  return (
    <Page
      title="Quality"
      about="How well your agents do, and whether a change helped."
      actions={
        <select aria-label="Agent" value={agent ?? ''} onChange={({ target }) => setAgent(target.value)}>
          <option value="">All agents</option>
          <AgentOptions />
        </select>
      }
    >
      <Tabs
        label="Quality"
        tabs={views.map(({ path, name }) => ({ name, href: withQuery(`/quality${path}`, { agent }) }))}
      />
      {View ? <View agent={agent} /> : <Redirect to="/quality" replace />}
    </Page>
  );
}
