import { type ItemOf, useList } from '../api/queries.ts';

export interface Inbox {
  data: { approvals: ItemOf<'approvals.list'>[]; questions: ItemOf<'runs.list'>[] } | undefined;
  size: number;
  error: Error | null;
  refetch(): unknown;
  more?: () => void;
}

/** All that waits for a person. */
export function useInbox(): Inbox {
  const approvals = useList('approvals.list', { limit: 25 }, { live: true });
  const asking = useList('runs.list', { status: ['waiting', 'paused'], waitsFor: 'answer', limit: 25 }, { live: true });
  // A sub-agent's question shows on the runs above it too.
  const questions = asking.data?.filter(({ question }) => question && !question.from);
  const data = approvals.data && questions && { approvals: approvals.data, questions };
  return {
    data,
    size: data ? data.approvals.length + data.questions.length : 0,
    error: approvals.error ?? asking.error,
    refetch: () => [approvals.refetch(), asking.refetch()],
    more: approvals.more ?? asking.more,
  };
}
