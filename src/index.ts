export {
  type Approval,
  type Client,
  type ClientOptions,
  createClient,
  type Delta,
  type InputOf,
  type OperationName,
  type OutputOf,
  Problem,
  type Run,
  type RunEvent,
} from './client/index.ts';
export { OutcomeUnknown, TryAgain } from './core/tools/faults.ts';
export {
  type Reply,
  type Script,
  type ScriptedModel,
  type ScriptedRequest,
  startScriptedModel,
} from './features/demo/index.ts';
export { defineTool, type ToolCall, type ToolDefinition } from './features/own-tools/index.ts';
export { type Server, type ServerOptions, startServer } from './server/server.ts';
