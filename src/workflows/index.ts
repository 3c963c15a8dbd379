export { agentRun } from './agent-run.ts';
export { actOnMany, launchSchedule, restoreFiles } from './background.ts';
export { deliverWebhook } from './deliver-webhook.ts';
export { evaluation } from './evaluation.ts';
export { memoryUpkeep, reflectOnRun } from './memory.ts';
