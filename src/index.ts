export { type Client, createClient, type InputOf, type OperationName, type OutputOf } from './client/index.ts';
export type { Approval } from './domain/approvals.ts';
export type { Delta, RunEvent } from './domain/events.ts';
export { Problem } from './domain/problem.ts';
export type { Run } from './domain/run.ts';
export {
  type Reply,
  type Script,
  type ScriptedModel,
  type ScriptedRequest,
  startScriptedModel,
} from './model/scripted-server.ts';
export { type Server, type ServerOptions, startServer } from './runtime/server.ts';
export { defineTool, type ToolCall, type ToolDefinition } from './tools/define.ts';
export { TryAgain } from './tools/faults.ts';
export { OutcomeUnknown } from './tools/runner.ts';
