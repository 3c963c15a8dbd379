import { isUtf8 } from 'node:buffer';
import type { z } from 'zod';
import type { Core } from '../../core/core.ts';
import type { Feature } from '../../core/feature.ts';
import { asAgent } from '../../core/operations/as-agent.ts';
import {
  assertMayInvoke,
  Download,
  humanOnlyProblem,
  invoke,
  type Operation,
  type OperationContext,
} from '../../core/operations/operation.ts';
import { isIsolated } from '../../core/run/isolation.ts';
import { stringifyJson } from '../../core/run/json.ts';
import { Problem, validate } from '../../core/run/problem.ts';
import { count } from '../../core/run/text.ts';
import { fixedSource, type ToolSource } from '../../core/tools/catalog.ts';
import { type CallContext, jsonSchemaOf, type Tool } from '../../core/tools/tool.ts';

const LARGEST_DOWNLOAD = 20_000_000;

async function textOf({ name, body }: z.infer<typeof Download>): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(Buffer.from(chunk));
    size += Buffer.byteLength(chunk);
    if (size > LARGEST_DOWNLOAD) throw new Problem('too_large', `${name} is larger than 20 MB.`, { status: 413 });
  }
  const bytes = Buffer.concat(chunks);
  if (isUtf8(bytes)) return bytes.toString();
  throw new Problem('not_text', `${name} is not text (${count(size, 'byte')}). A person can download it.`);
}

/** Runs an operation for a model, which cannot take a file: a download comes back as its text. */
export async function invokeForModel(
  operation: Operation,
  input: unknown,
  context: OperationContext,
): Promise<unknown> {
  const output = await invoke(operation, input, context);
  return operation.output === Download ? textOf(output as z.infer<typeof Download>) : output;
}

function summaryOf(name: string, output: unknown): string {
  const { data, next } = (output ?? {}) as { data?: unknown; next?: unknown };
  if (!Array.isArray(data) || next === undefined) return `${name} succeeded.`;
  return `${count(data.length, 'item')}. ${next ? `There are more after ${JSON.stringify(next)}.` : 'That is all.'}`;
}

/** Why no run may call an operation, where that is so. */
function refusalOf(operation: Operation): Problem | undefined {
  const { name, humanOnly, agentUses } = operation;
  if (humanOnly) return humanOnlyProblem(operation);
  return agentUses ? new Problem('use_other_tool', `Use ${agentUses} in place of ${name}.`) : undefined;
}

function toolOf(operation: Operation, core: Core): Tool {
  const { name, description, effect, recall, input: schema } = operation;
  const refusal = refusalOf(operation);
  let inputSchema: Tool['inputSchema'] | undefined;

  function contextFor(call: CallContext): Promise<OperationContext> {
    if (!isIsolated(call.state.setup)) return asAgent(core, call);
    throw new Problem(
      'unavailable',
      `${name} is not available in an evaluation, which sees nothing but its own files.`,
    );
  }

  return {
    name,
    description,
    // A refused call does nothing, so it must not count as a change that failed.
    effect: refusal ? 'read' : effect,
    idempotent: recall && true,
    refusal,
    // Made on first use: there are many operations, and start-up needs none of their schemas.
    get inputSchema() {
      inputSchema ??= jsonSchemaOf(schema);
      return inputSchema;
    },

    parse(input) {
      if (refusal) throw refusal;
      validate(schema, input);
      return input;
    },

    async preview(input, call) {
      // No approval is requested for a call that the user's role would refuse anyway.
      assertMayInvoke(operation, (await contextFor(call)).caller);
      return { text: `${description}\n\n${name} ${stringifyJson(input, 2)}` };
    },

    async run(input, call) {
      const data = await invokeForModel(operation, input, await contextFor(call));
      return { summary: summaryOf(name, data), data };
    },
  };
}

/** Every operation as a tool of the same name, under the rights of the run's user. */
export function operationSource(core: Core): ToolSource {
  const tools = core.operations.map((operation) => toolOf(operation, core));
  const nouns = new Set(tools.filter(({ refusal }) => !refusal).map(({ name }) => name.split('.')[0]));
  return fixedSource(`Dogged's own operations, such as runs.list, on: ${[...nouns].join(', ')}.`, tools);
}

/** Lets an agent do whatever its user can. */
export const operationTools = { setup: (core) => ({ tools: [operationSource(core)] }) } satisfies Feature;
