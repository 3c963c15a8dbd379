import { bulkOperations } from './bulk.ts';
import { deleteOperations } from './delete-run.ts';
import { forkOperations } from './fork.ts';
import { scheduleOperations } from './schedules.ts';
import { spendOperations } from './spend.ts';
import { trajectoryOperations } from './trajectory.ts';
import { undoOperations } from './undo.ts';

/** What can be done with runs over time: those that are past, many at once, and those still to come. */
export const historyOperations = [
  ...forkOperations,
  ...undoOperations,
  ...trajectoryOperations,
  ...deleteOperations,
  ...bulkOperations,
  ...spendOperations,
  ...scheduleOperations,
] as const;
