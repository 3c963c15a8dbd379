import type { Redactor } from '../run/text.ts';
import { createApprovalQueries, indexApprovals } from './approval-queries.ts';
import { createAttachments } from './attachments.ts';
import type { Backend } from './backend.ts';
import { createEventReader } from './events.ts';
import { indexGrants } from './grants.ts';
import { createJournal } from './journal.ts';
import { createOutbox } from './outbox.ts';
import { createReceipts } from './receipts.ts';
import { createRunQueries, indexMetadata } from './runs.ts';
import type { Projection } from './schema.ts';
import { createWorkers } from './workers.ts';

export type Store = ReturnType<typeof createStore>;

export function createStore(backend: Backend, redact: Redactor, featureProjections: Projection[] = []) {
  const events = createEventReader(backend.db);
  const outbox = createOutbox(backend);
  const projections = [indexMetadata, indexApprovals, indexGrants, ...featureProjections, outbox.project];
  return {
    ...backend,
    journal: createJournal(backend, events, redact, projections),
    outbox,
    workers: createWorkers(backend),
    events,
    runs: createRunQueries(backend.db),
    receipts: createReceipts(backend.db),
    approvals: createApprovalQueries(backend.db),
    attachments: createAttachments(backend.db),
    /** Hides the server's keys and tokens. Every event passes through it. */
    redact,
  };
}
