export { agentRun } from './agent-run.ts';
export { actOnMany, launchSchedule, restoreFiles } from './background.ts';
export { evaluation } from './evaluation.ts';
export { memoryUpkeep, reflectOnRun } from './memory.ts';
