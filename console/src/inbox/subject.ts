import type { Approval } from '../../../src/domain/approvals.ts';
import { count } from '../../../src/domain/text.ts';

/** What a decision is about. The `tool` of a batch is only that of its next call. */
export function subjectOf({ tool, batch }: Pick<Approval, 'tool' | 'batch'>): string {
  return batch ? `a batch of ${count(batch.calls.length, 'call')}` : tool;
}
