import { approvalOperations } from './approval-operations.ts';
import { eventOperations } from './events.ts';
import { runOperations } from './runs.ts';
import { waitOperations } from './wait.ts';

export const coreOperations = [...runOperations, ...waitOperations, ...eventOperations, ...approvalOperations] as const;
