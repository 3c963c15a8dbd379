import type { ReactNode } from 'react';
import { Redirect } from 'wouter';
import { sentenceCase } from '../format.ts';
import { Page, Tabs } from '../ui/page.tsx';
import { Agents, Skills } from './definitions.tsx';
import { Files } from './files.tsx';
import { Memories } from './memories.tsx';
import { Schedules } from './schedules.tsx';

const VIEWS = { files: Files, agents: Agents, skills: Skills, memories: Memories, schedules: Schedules };

export function WorkspacePage({ params: { tab } }: { params: { tab: string } }): ReactNode {
  const View = Object.entries(VIEWS).find(([name]) => name === tab)?.[1];
  const tabs = Object.keys(VIEWS).map((name) => ({ href: `/workspace/${name}`, name: sentenceCase(name) }));
  return (
    <Page title="Workspace" about="What you and your agents share.">
      <Tabs label="Workspace" tabs={tabs} />
      {View ? <View /> : <Redirect to="/workspace/files" replace />}
    </Page>
  );
}
