import { z } from 'zod';
import { stringifyJson } from '../../core/run/json.ts';
import { isAllowed, reasonsToAsk } from '../../core/run/policy.ts';
import { Problem } from '../../core/run/problem.ts';
import type { RunState } from '../../core/run/state.ts';
import { bullets, clip, count, oneLine, paragraphs } from '../../core/run/text.ts';
import { unlessAborted } from '../../core/tools/abort.ts';
import type { Catalog } from '../../core/tools/catalog.ts';
import { builtIn, type Tool } from '../../core/tools/tool.ts';
import { kindsOfTools, mayUseSource } from './kinds.ts';
import { indexTools, isNamed, type ToolSearch } from './search.ts';

const LONGEST_ENTRY = 4000;
const LONGEST_BRIEF = 600;

export function findTools(catalog: Catalog): Tool {
  const searches = new WeakMap<readonly Tool[], ToolSearch>();

  /** The catalog returns the same array until a tool changes, so the index is cached by that array. */
  function searchOf(tools: readonly Tool[]): ToolSearch {
    const search = searches.get(tools) ?? indexTools(tools);
    searches.set(tools, search);
    return search;
  }

  function asks(tool: Tool, state: RunState): string {
    const { name, effect, effectOf, asksSometimes = Boolean(tool.approval) } = tool;
    const facts = { tool: name, effect, approval: catalog.ruleFor(name).approval };
    const { binding, routine } = reasonsToAsk(state, facts);
    if (!effectOf && binding.length + routine.length > 0) return 'yes';
    return effectOf || asksSometimes ? 'for some input' : 'no';
  }

  function entryOf(tool: Tool, query: string, state: RunState): string {
    const { name, description, effect, idempotent, inputSchema, details, refusal } = tool;
    if (refusal) return stringifyJson({ name, description, unavailable: refusal.message });
    const facts = { effect, asksApproval: asks(tool, state), idempotent };
    const whole = stringifyJson({ name, description, ...facts, input: inputSchema, ...details });
    if (whole.length <= LONGEST_ENTRY || isNamed(tool, query)) return whole;
    const more = 'Too long to show here. Search for its exact name to get all of it.';
    const brief = { name: clip(name, LONGEST_BRIEF), description: clip(description, LONGEST_BRIEF) };
    return stringifyJson({ ...brief, ...facts, more });
  }

  function absentServers({ setup }: RunState): string | false {
    const lines = catalog.sources
      .filter((source) => mayUseSource(setup, source))
      .flatMap((source) => source.status?.() ?? [])
      .filter(({ state }) => state !== 'ready')
      .map(({ name, error }) => (error ? `${name} is down: ${oneLine(error, 300)}` : `${name} has not answered yet.`));
    return lines.length > 0 && `The tools of these servers may be missing, and cannot be used now:\n${bullets(lines)}`;
  }

  return builtIn({
    name: 'find_tools',
    description:
      'Search for more tools than those you can see, and get their input schemas. Use it before you decide that something cannot be done; then use call_tool.',
    input: z.strictObject({
      query: z.string().trim().min(1).max(1000).describe('One thing that you want to do, in a few words, or a name.'),
    }),
    effect: 'read',
    async run({ query }, { state, signal }) {
      const { setup } = state;
      await unlessAborted(signal, () => catalog.refresh((source) => mayUseSource(setup, source)));
      const { found, total, unmatched } = searchOf(catalog.known())(query, ({ name }) => isAllowed(setup, name));
      if (found.length === 0) {
        const kinds = kindsOfTools(catalog, state);
        const data = paragraphs(absentServers(state), kinds && `This run has these kinds of tools:\n${kinds}`);
        return { summary: 'No tool matches. Try other words once, or tell the user what is missing.', data };
      }
      // Reports tell that a search found something by these lines of JSON.
      const entries = found.map((tool) => entryOf(tool, query, state));
      const extent = total > found.length ? ` of ${total} that match` : '';
      const gap = unmatched.length > 0 ? ` None mentions: ${unmatched.join(', ')}.` : '';
      const summary = `${count(entries.length, 'tool')}${extent}, best first. Use call_tool.${gap}`;
      return { summary, data: paragraphs(entries.join('\n'), absentServers(state)) };
    },
  });
}

/** A well-formed call is unwrapped when the reply is journalled, so only one nested in another is ever run here. */
export const callTool = builtIn({
  name: 'call_tool',
  description:
    'Call a tool that find_tools showed you, by its exact name. The tools that you can already see are called directly.',
  input: z.strictObject({
    name: z.string(),
    input: z.record(z.string(), z.unknown()).optional().describe("An object that fits the tool's input schema."),
  }),
  effect: 'read',
  local: true,
  run() {
    throw new Problem('invalid_input', 'call_tool cannot call itself. Give the name of the tool that you want.');
  },
});
