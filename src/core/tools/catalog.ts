import { z } from 'zod';
import { isAllowed, matchesPattern } from '../run/policy.ts';
import { Problem } from '../run/problem.ts';
import { Effect } from '../run/results.ts';
import type { RunSetup } from '../run/run.ts';
import { oneLine } from '../run/text.ts';
import { retrying } from './faults.ts';
import type { Tool } from './tool.ts';

const ToolRule = z.strictObject({
  effect: Effect.optional(),
  approval: z.enum(['always', 'never']).optional(),
  idempotent: z.boolean().optional(),
});

/** The operator's rules for tools, by name or glob. Where several entries match, the later one wins. */
export const ToolRules = z.record(z.string(), ToolRule).default({});
export type ToolRules = z.infer<typeof ToolRules>;

export const ServerStatus = z.object({
  name: z.string(),
  transport: z.enum(['stdio', 'http']),
  state: z.enum(['starting', 'ready', 'down']),
  error: z.string().nullable().describe('Why it is down.'),
  tools: z.number().describe('How many it had when it last answered.'),
});
export type ServerStatus = z.infer<typeof ServerStatus>;

/** A provider of tools: the runtime, a module or an MCP server. */
export interface ToolSource {
  /** One line for the prompt, on what kind of tools these are. */
  describe(): string;
  /** The tools as last known, by name. It returns the same map until they change. */
  tools(): ReadonlyMap<string, Tool>;
  /**
   * Brings `tools` up to date, in bounded time. Does nothing if `name` is another source's tool. If `name` is this
   * source's tool and the source is unreachable, throws a `Problem`.
   */
  refresh?(name?: string): Promise<void>;
  /** Makes the next `refresh` ignore whatever was cached before this time. */
  invalidate?(since: number): void;
  /** For an MCP server: the prefix of its tools' names, and its connection status. */
  prefix?: string;
  status?(): ServerStatus;
}

const FIND_TOOLS = 'find_tools shows the tools that this run has, with their exact names.';

export function unknownTool(name: string, meant: string[] = []): Problem {
  return new Problem('unknown_tool', `This run has no tool ${JSON.stringify(oneLine(name))}.`, {
    hint: meant.length > 0 ? `Did you mean ${meant.join(' or ')}?` : FIND_TOOLS,
  });
}

export function fixedSource(description: string, tools: Tool[]): ToolSource {
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  return { describe: () => description, tools: () => byName };
}

export type Catalog = ReturnType<typeof createCatalog>;

export function createCatalog(rules: ToolRules) {
  const sources: ToolSource[] = [];
  const ruled = new WeakMap<Tool, Tool>();
  let listed: { maps: unknown[]; tools: Tool[] } = { maps: [], tools: [] };

  const holderOf = (name: string): ToolSource | undefined => sources.find((source) => source.tools().has(name));
  const find = (name: string): Tool | undefined => holderOf(name)?.tools().get(name);

  const ruleFor = (name: string): ToolRules[string] =>
    Object.assign(
      find(name)?.preapproved ? { approval: 'never' } : {},
      ...Object.entries(rules).flatMap(([pattern, rule]) => (matchesPattern(pattern, name) ? rule : [])),
    );

  function withRules(tool: Tool): Tool {
    if (!ruled.has(tool)) {
      const { effect, idempotent = tool.idempotent } = ruleFor(tool.name);
      const run = idempotent ? retrying(tool) : tool.run;
      ruled.set(tool, { ...tool, idempotent, run, ...(effect && { effect, effectOf: undefined }) });
    }
    return ruled.get(tool) as Tool;
  }

  /** The tool as last known, without waiting for any source. */
  function peek(name: string): Tool | undefined {
    const tool = find(name);
    return tool && withRules(tool);
  }

  return {
    sources,
    peek,
    ruleFor,
    /** Makes the next `resolve` of a tool ignore whatever was cached before this time. */
    invalidate: (name: string, since: number): void => holderOf(name)?.invalidate?.(since),
    add: (source: ToolSource): void => void sources.push(source),
    /** The tool for a run's call. Throws a `Problem` where there is none, or the run may not use it. */
    async resolve(setup: RunSetup, name: string): Promise<Tool> {
      if (isAllowed(setup, name)) for (const source of sources) await source.refresh?.(name);
      const tool = peek(name);
      if (!tool) {
        const meant = sources
          .map(({ prefix = '' }) => prefix + name)
          .filter((full) => find(full) && isAllowed(setup, full));
        throw unknownTool(name, meant);
      }
      if (!isAllowed(setup, name))
        throw new Problem('not_allowed', `This run is not allowed to use ${name}.`, { hint: FIND_TOOLS });
      return tool;
    },
    /** Brings the sources up to date, in bounded time. One that is down keeps what it last had. */
    async refresh(only: (source: ToolSource) => boolean = () => true): Promise<void> {
      await Promise.allSettled(sources.filter(only).map(async (source) => source.refresh?.()));
    },
    /** Every tool as last known. It returns the same list until one changes. */
    known(): readonly Tool[] {
      const maps = sources.map((source) => source.tools());
      if (maps.some((map, index) => map !== listed.maps[index])) {
        listed = { maps, tools: maps.flatMap((map) => [...map.values()].map(withRules)) };
      }
      return listed.tools;
    },
  };
}
