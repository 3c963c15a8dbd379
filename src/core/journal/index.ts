import type { Redactor } from '../run/text.ts';
import { type ApprovalQueries, createApprovalQueries, indexApprovals } from './approval-queries.ts';
import { type Attachments, createAttachments } from './attachments.ts';
import type { Backend } from './backend.ts';
import { createEventReader, type EventReader } from './events.ts';
import { createGrants, type Grants, indexGrants } from './grants.ts';
import { createJournal, type Journal } from './journal.ts';
import { createOutbox, type Outbox } from './outbox.ts';
import { createReceipts, type Receipts } from './receipts.ts';
import { createRunQueries, indexMetadata, type RunQueries } from './runs.ts';
import type { Projection } from './schema.ts';
import { createWorkers, type Workers } from './workers.ts';

export interface Store extends Backend {
  journal: Journal;
  events: EventReader;
  runs: RunQueries;
  receipts: Receipts;
  approvals: ApprovalQueries;
  attachments: Attachments;
  grants: Grants;
  outbox: Outbox;
  workers: Workers;
  /** Hides the server's keys and tokens. Every event passes through it. */
  redact: Redactor;
}

export function createStore(backend: Backend, redact: Redactor, featureProjections: Projection[] = []): Store {
  const events = createEventReader(backend.db);
  const outbox = createOutbox(backend);
  const projections = [indexMetadata, indexApprovals, indexGrants, ...featureProjections, outbox.project];
  return {
    ...backend,
    journal: createJournal(backend, events, redact, projections),
    outbox,
    workers: createWorkers(backend),
    grants: createGrants(backend.db),
    events,
    runs: createRunQueries(backend.db),
    receipts: createReceipts(backend.db),
    approvals: createApprovalQueries(backend.db),
    attachments: createAttachments(backend.db),
    redact,
  };
}
