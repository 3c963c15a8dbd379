// A worker loads these modules once, and all its workflows share them, so none of them may hold a run's state.
export * from '../features/evals/workflows.ts';
export * from '../features/history/workflows.ts';
export * from '../features/memory/workflows.ts';
export * from '../features/schedules/workflows.ts';
export * from '../features/webhooks/workflows.ts';
export { agentRun } from './agent-run.ts';
