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
export {
  type Reply,
  type Script,
  type ScriptedModel,
  type ScriptedRequest,
  startScriptedModel,
} from './model/scripted-server.ts';
export { type Server, type ServerOptions, startServer } from './runtime/server.ts';
export { defineTool, type ToolCall, type ToolDefinition } from './tools/define.ts';
export { OutcomeUnknown, TryAgain } from './tools/faults.ts';
