import type { Core } from '../core.ts';
import { catalogFor } from '../hooks.ts';
import { grantFor } from '../journal/grants.ts';
import type { Call } from '../run/conversation.ts';
import { DEEPEST_NESTING, rounded } from '../run/json.ts';
import { reasonsToAsk } from '../run/policy.ts';
import { Problem } from '../run/problem.ts';
import type { Effect } from '../run/results.ts';
import { REDACTED } from '../run/text.ts';
import { hashOf } from '../workspace/hashes.ts';
import { unlessAborted } from './abort.ts';
import type { CallContext, Tool } from './tool.ts';

export interface Reviewed {
  tool: Tool;
  input: unknown;
  effect: Effect;
  /** How many external effects the call has. */
  effects?: number;
  /** Why a person must decide: see `reasonsToAsk`. */
  binding: string[];
  routine: string[];
}

export function grantKeyOf({ tool, input }: Pick<Reviewed, 'tool' | 'input'>): string {
  return tool.grantKey ? `${tool.name} ${tool.grantKey(input)}` : tool.name;
}

/** A fingerprint that changes when a tool's description, schema or effect does. */
export function toolPrintOf({ tool, effect }: Pick<Reviewed, 'tool' | 'effect'>): string {
  return hashOf(JSON.stringify([tool.description, rounded(tool.inputSchema), effect]));
}

/** A call runs with its journalled input. Refuses the call if that input differs from what the model wrote. */
function assertIntact({ flaw }: Call, { takesRedacted }: Tool): void {
  if (flaw === 'unreadable') {
    const message = `The input is not a JSON object, or is nested more than ${DEEPEST_NESTING} deep. Nothing was done.`;
    throw new Problem('invalid_input', message);
  }
  if (flaw === 'secret' && !takesRedacted) {
    throw new Problem('secret_in_input', `The input held a secret, shown as ${REDACTED}, so nothing was done.`, {
      hint: 'A call cannot carry a secret. Do without it, or tell the user.',
    });
  }
}

/** Resolves a call's tool, validates its input and applies the policy. An invalid call throws before any approval. */
export async function review(core: Core, context: CallContext): Promise<Reviewed> {
  const { state, call } = context;
  const catalog = catalogFor(core, state.setup);
  // The tool may have changed while a person decided.
  if (call.approval?.approved) catalog.invalidate(call.tool, Date.parse(state.updatedAt));
  const tool = await unlessAborted(context.lease.yielding, () => catalog.resolve(state.setup, call.tool));
  assertIntact(call, tool);
  const input = tool.parse(call.input);
  if (call.started) return { tool, input, effect: call.started.effect, binding: [], routine: [] };

  const effect = (await tool.effectOf?.(input, context)) ?? tool.effect;
  const effects = effect === 'external' ? (tool.effects?.(input) ?? 1) : undefined;
  const { approval } = catalog.ruleFor(tool.name);
  const facts = { tool: tool.name, effect, approval, concern: await tool.approval?.(input, context) };
  const reviewed = { tool, input, effect, effects, ...reasonsToAsk(state, facts) };
  if (reviewed.routine.length === 0) return reviewed;
  const grant = await grantFor(core.store.db, state.id, grantKeyOf(reviewed), toolPrintOf(reviewed));
  return { ...reviewed, ...reasonsToAsk(state, { ...facts, grant }) };
}
