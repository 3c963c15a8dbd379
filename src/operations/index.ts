import { agentOperations } from './agents.ts';
import { approvalOperations } from './approvals.ts';
import { bulkOperations } from './bulk.ts';
import { candidateOperations } from './candidates.ts';
import { caseOperations } from './cases.ts';
import { deleteOperations } from './delete-run.ts';
import { evalOperations } from './evals.ts';
import { eventOperations } from './events.ts';
import { fileOperations } from './files.ts';
import { forkOperations } from './fork.ts';
import { grantOperations } from './grants.ts';
import { instructionOperations } from './instructions.ts';
import { memoryOperations } from './memories.ts';
import type { Operation } from './operation.ts';
import { reportOperations } from './reports.ts';
import { runOperations } from './runs.ts';
import { scheduleOperations } from './schedules.ts';
import { skillOperations } from './skills.ts';
import { spendOperations } from './spend.ts';
import { statsOperations } from './stats.ts';
import { tokenOperations } from './tokens.ts';
import { toolOperations } from './tools.ts';
import { trajectoryOperations } from './trajectory.ts';
import { undoOperations } from './undo.ts';
import { userOperations } from './users.ts';
import { versionOperations } from './versions.ts';
import { waitOperations } from './wait.ts';
import { webhookOperations } from './webhooks.ts';

const all = [
  ...runOperations,
  ...waitOperations,
  ...forkOperations,
  ...undoOperations,
  ...trajectoryOperations,
  ...deleteOperations,
  ...bulkOperations,
  ...spendOperations,
  ...scheduleOperations,
  ...eventOperations,
  ...reportOperations,
  ...statsOperations,
  ...memoryOperations,
  ...approvalOperations,
  ...grantOperations,
  ...agentOperations,
  ...skillOperations,
  ...versionOperations,
  ...instructionOperations,
  ...candidateOperations,
  ...caseOperations,
  ...evalOperations,
  ...toolOperations,
  ...fileOperations,
  ...webhookOperations,
  ...userOperations,
  ...tokenOperations,
] as const;

/** Everything that a user can do. */
export const operations: readonly Operation[] = all;

/** The same by name, with each one's own types, for the client. */
export type Operations = { [Each in (typeof all)[number] as Each['name']]: Each };
