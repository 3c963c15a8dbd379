import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  type CallToolRequestParams,
  type CallToolResult,
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
} from '@modelcontextprotocol/server';
import type { Core } from '../../core/core.ts';
import { problemOf } from '../../core/operations/errors.ts';
import { EventStream, type Operation, type OperationContext } from '../../core/operations/operation.ts';
import { type Caller, hasRole } from '../../core/run/actor.ts';
import { bigIntAsText, mapLeaves, markValue, stringifyJson, unmarkValue } from '../../core/run/json.ts';
import { problemResult, renderResult } from '../../core/run/results.ts';
import { jsonSchemaOf } from '../../core/tools/tool.ts';
import { builtInPrompt, VERSION } from '../../core/workspace/packaged.ts';
import { invokeForModel } from '../operation-tools/index.ts';

/** Some clients refuse a dot in a tool's name, so `runs.create` is `runs_create` here. */
const toolNameOf = (operation: string): string => operation.replaceAll('.', '_');

interface Served {
  byToolName: Map<string, Operation>;
  /** Descriptions and hints name operations, which a caller here knows only as tools. */
  inToolNames: (text: string) => string;
}

function serve(operations: readonly Operation[]): Served {
  // A tool answers once, so a stream has no place here. `runs_wait` and `runs_events` follow a run instead.
  const served = operations.filter(({ output }) => output !== EventStream);
  const names = operations.map(({ name }) => name.replaceAll('.', '\\.')).join('|');
  const operationName = new RegExp(`(?<![\\w./"-])(${names})(?!\\.?[\\w/-])`, 'g');
  return {
    byToolName: new Map(served.map((each) => [toolNameOf(each.name), each])),
    inToolNames: (text) => text.replace(operationName, toolNameOf),
  };
}

function describe({ inToolNames }: Served, { name, description, input, effect }: Operation): Tool {
  const renameInDescriptions = (key: string, value: unknown): unknown =>
    key === 'description' && typeof value === 'string' ? inToolNames(value) : value;
  return {
    name: toolNameOf(name),
    description: inToolNames(description),
    inputSchema: JSON.parse(JSON.stringify(jsonSchemaOf(input)), renameInDescriptions) as Tool['inputSchema'],
    annotations: { readOnlyHint: effect === 'read', destructiveHint: effect === 'external' },
  };
}

async function callTool(
  { byToolName, inToolNames }: Served,
  params: CallToolRequestParams,
  context: OperationContext,
): Promise<CallToolResult> {
  const { name, arguments: input = {}, _meta: meta } = params;
  const operation = byToolName.get(name);
  if (!operation) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${JSON.stringify(name)}.`);
  const key = meta?.['dogged/idempotencyKey'];
  try {
    const idempotencyKey = typeof key === 'string' ? key : undefined;
    const output = await invokeForModel(operation, unmarkValue(input), { ...context, idempotencyKey });
    if (typeof output === 'string') return { content: [{ type: 'text', text: output }] };
    // Most clients would round a long integer as they parse the structured result, so there it is text.
    const structuredContent = mapLeaves(output, bigIntAsText);
    return { content: [{ type: 'text', text: stringifyJson(output) }], structuredContent };
  } catch (error) {
    const text = inToolNames(renderResult(problemResult(problemOf(error as Error, context.log))));
    return { content: [{ type: 'text', text }], isError: true };
  }
}

export type McpEndpoint = ReturnType<typeof createMcpEndpoint>;

/** It keeps no session: each request, of either protocol generation, gets a server of its own. */
export function createMcpEndpoint(core: Core) {
  const instructions = builtInPrompt('mcp');
  const served = serve(core.operations);
  const offered = [...served.byToolName.values()]
    .filter(({ humanOnly }) => !humanOnly)
    .map((operation) => ({ role: operation.role, tool: describe(served, operation) }));

  const handler = createMcpHandler(({ authInfo }) => {
    const caller = authInfo?.extra?.caller as Caller;
    const server = new Server({ name: 'dogged', version: VERSION }, { capabilities: { tools: {} }, instructions });
    server.setRequestHandler('tools/list', () => ({
      tools: offered.filter(({ role }) => hasRole(caller, role)).map(({ tool }) => tool),
    }));
    server.setRequestHandler('tools/call', ({ params }, { mcpReq: { signal } }) =>
      callTool(served, params, { ...core, caller, signal }),
    );
    return server;
  });
  const handle = toNodeHandler(handler);

  return {
    close: handler.close,
    serve(caller: Caller, request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
      const auth = { token: '', clientId: caller.user, scopes: [], extra: { caller } };
      return handle(Object.assign(request, { auth }), response, markValue(body));
    },
  };
}
