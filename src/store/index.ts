import type { Redactor } from '../domain/text.ts';
import { type ApprovalQueries, createApprovalQueries, indexApprovals } from './approvals.ts';
import { type Attachments, createAttachments } from './attachments.ts';
import type { Backend } from './backend.ts';
import { type CandidateQueries, createCandidateQueries } from './candidates.ts';
import { indexContents } from './contents.ts';
import { createEvaluationQueries, type EvaluationQueries } from './evaluations.ts';
import { createEventReader, type EventReader } from './events.ts';
import { createGrants, type Grants, indexGrants } from './grants.ts';
import { createJournal, type Journal } from './journal.ts';
import { createOutbox, type Outbox } from './outbox.ts';
import { createProposedCaseQueries, type ProposedCaseQueries } from './proposed-cases.ts';
import { createReceipts, type Receipts } from './receipts.ts';
import { createRunQueries, indexMetadata, type RunQueries } from './runs.ts';
import { createSpendQueries, indexSpend, type SpendQueries } from './spend.ts';
import { createStatisticsQueries, type StatisticsQueries } from './statistics.ts';
import { createTokens, type Tokens } from './tokens.ts';
import { createUsers, type Users } from './users.ts';
import {
  createInstructionQueries,
  createVersionQueries,
  type InstructionQueries,
  type VersionQueries,
} from './versions.ts';
import { createWebhooks, type Webhooks } from './webhooks.ts';
import { createWorkers, type Workers } from './workers.ts';

export interface Store extends Backend {
  journal: Journal;
  events: EventReader;
  runs: RunQueries;
  users: Users;
  tokens: Tokens;
  receipts: Receipts;
  approvals: ApprovalQueries;
  attachments: Attachments;
  grants: Grants;
  stats: StatisticsQueries;
  webhooks: Webhooks;
  outbox: Outbox;
  workers: Workers;
  spend: SpendQueries;
  versions: VersionQueries;
  instructions: InstructionQueries;
  candidates: CandidateQueries;
  evaluations: EvaluationQueries;
  proposedCases: ProposedCaseQueries;
  /** Hides the server's keys and tokens. Every event passes through it. */
  redact: Redactor;
}

export function createStore(backend: Backend, redact: Redactor): Store {
  const events = createEventReader(backend.db);
  const outbox = createOutbox(backend);
  const projections = [indexMetadata, indexSpend, indexContents, indexApprovals, indexGrants, outbox.project];
  return {
    ...backend,
    journal: createJournal(backend, events, redact, projections),
    outbox,
    workers: createWorkers(backend),
    grants: createGrants(backend.db),
    events,
    runs: createRunQueries(backend.db),
    users: createUsers(backend.db),
    tokens: createTokens(backend.db),
    receipts: createReceipts(backend.db),
    approvals: createApprovalQueries(backend.db),
    attachments: createAttachments(backend.db),
    stats: createStatisticsQueries(backend.db),
    spend: createSpendQueries(backend.db),
    versions: createVersionQueries(backend.db),
    instructions: createInstructionQueries(backend.db),
    candidates: createCandidateQueries(backend.db),
    evaluations: createEvaluationQueries(backend.db, redact),
    proposedCases: createProposedCaseQueries(backend.db),
    webhooks: createWebhooks(backend.db),
    redact,
  };
}
