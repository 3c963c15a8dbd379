import { unwrapCall } from '../run/conversation.ts';
import type { Block, CallPlan, ToolSpec } from '../run/events.ts';
import { ALWAYS_OFFERED, isAllowed } from '../run/policy.ts';
import type { RunState } from '../run/state.ts';
import { asName, oneLine, subjectOf } from '../run/text.ts';
import type { Catalog } from './catalog.ts';
import type { Tool } from './tool.ts';

const EVERYDAY = ['read_file', 'write_file', 'edit_file', 'search_files', 'shell'];

/** One tool that the API cannot take would fail every request, so such a tool is left to `call_tool`. */
function suitsTheApi({ name, inputSchema: schema }: Tool): boolean {
  const keys = Object.keys(schema.properties ?? {});
  const plainObject = schema.type === 'object' && !schema.anyOf && !schema.oneOf && !schema.allOf;
  return /^[\w-]{1,128}$/.test(name) && plainObject && keys.every((key) => /^[\w.-]{1,64}$/.test(key));
}

/** What the model sees: the everyday tools, any that its agent file names outright, and the five that every run has. */
export function offeredTools(catalog: Catalog, { setup }: RunState): ToolSpec[] {
  return [...new Set([...EVERYDAY, ...(setup.agent.tools ?? []), ...ALWAYS_OFFERED])]
    .flatMap((name) => (isAllowed(setup, name) && catalog.peek(name)) || [])
    .filter(suitsTheApi)
    .map(({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema }));
}

/** The tool and its first plain argument, which is enough to tell calls apart at a glance. */
export function labelOf(tool: string, input: unknown): string {
  return oneLine(`${tool} ${subjectOf(input)}`, 100);
}

export function planCall(catalog: Catalog, state: RunState, use: Block): CallPlan {
  const { tool: name, input } = unwrapCall(use);
  const tool = catalog.peek(name);
  return {
    id: String(use.id),
    tool: tool?.name ?? asName(name),
    label: labelOf(name, input),
    effect: tool?.effect ?? 'read',
    parallel: tool?.parallel ?? (tool?.effect === 'read' && !tool.effectOf),
    local: (typeof tool?.local === 'function' ? tool.local(state) : tool?.local) ?? false,
  };
}
