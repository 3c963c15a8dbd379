import type { ReactElement, ReactNode } from 'react';
import { Page } from '../ui/page.tsx';
import { Empty, Listed } from '../ui/states.tsx';
import { ApprovalCard } from './approval-card.tsx';
import { QuestionCard } from './question-card.tsx';
import { RequestList } from './request-list.tsx';
import { type Inbox, useInbox } from './use-inbox.ts';

function cardsOf({ data }: Inbox): ReactElement[] | undefined {
  if (!data) return undefined;
  return [
    ...data.approvals.map((approval) => <ApprovalCard key={approval.id} approval={approval} />),
    ...data.questions.map((run) => <QuestionCard key={run.question?.id} run={run} />),
  ];
}

export function InboxPage(): ReactNode {
  const inbox = useInbox();
  return (
    <Page title="Inbox" about="Approvals and questions from all runs. A run waits for as long as you need.">
      <Listed
        list={{ ...inbox, data: cardsOf(inbox) }}
        empty={
          <Empty icon="inbox" title="Nothing needs you">
            When an agent wants to do something that cannot be undone, or has a question, it shows up here.
          </Empty>
        }
      >
        {(cards) => <RequestList cards={cards} />}
      </Listed>
    </Page>
  );
}
