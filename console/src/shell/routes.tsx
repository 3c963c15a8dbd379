import type { ReactNode } from 'react';
import { Link, Redirect, Route, Switch, useLocation } from 'wouter';
import { HomePage } from '../home/home-page.tsx';
import { RunsPage } from '../home/runs-page.tsx';
import { InboxPage } from '../inbox/inbox-page.tsx';
import { QualityPage } from '../quality/quality-page.tsx';
import { RunReplayPage, UploadReplayPage } from '../run/replay-page.tsx';
import { RunPage } from '../run/run-page.tsx';
import { Page } from '../ui/page.tsx';
import { WorkspacePage } from '../workspace/workspace-page.tsx';
import { Boundary } from './boundary.tsx';

export function Routes(): ReactNode {
  const [location] = useLocation();
  const [, place, item] = location.split('/');
  return (
    <Boundary key={place === 'runs' ? `${place}/${item}` : place}>
      <Switch>
        <Route path="/" component={HomePage} />
        <Route path="/inbox" component={InboxPage} />
        <Route path="/runs" component={RunsPage} />
        <Route path="/runs/replay" component={UploadReplayPage} />
        <Route path="/runs/:id/replay">{({ id }) => <RunReplayPage id={id} />}</Route>
        <Route path="/runs/:id/:tab?">{({ id, tab }) => <RunPage id={id} tab={tab} />}</Route>
        <Route path="/workspace">
          <Redirect to="/workspace/files" replace />
        </Route>
        <Route path="/workspace/:tab" component={WorkspacePage} />
        <Route path="/quality/:tab?" component={QualityPage} />
        <Route>
          <Page title="There is no such page">
            <Link href="/">Go home</Link>
          </Page>
        </Route>
      </Switch>
    </Boundary>
  );
}
