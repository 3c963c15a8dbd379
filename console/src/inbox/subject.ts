import type { Approval } from '../../../src/core/run/approvals.ts';
import { count } from '../../../src/core/run/text.ts';

/** What a decision is about. The `tool` of a batch is only that of its next call. */
export function subjectOf({ tool, batch }: Pick<Approval, 'tool' | 'batch'>): string {
  return batch ? `a batch of ${count(batch.calls.length, 'call')}` : tool;
}
