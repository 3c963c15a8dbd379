import { agentOperations } from './agents.ts';
import { approvalOperations } from './approval-operations.ts';
import { eventOperations } from './events.ts';
import { fileOperations } from './files.ts';
import { grantOperations } from './grants.ts';
import { runOperations } from './runs.ts';
import { skillOperations } from './skills.ts';
import { toolOperations } from './tools.ts';
import { waitOperations } from './wait.ts';

export const coreOperations = [
  ...runOperations,
  ...waitOperations,
  ...eventOperations,
  ...approvalOperations,
  ...grantOperations,
  ...agentOperations,
  ...skillOperations,
  ...toolOperations,
  ...fileOperations,
] as const;
