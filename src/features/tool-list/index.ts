import { z } from 'zod';
import type { Feature } from '../../core/feature.ts';
import { defineOperation } from '../../core/operations/operation.ts';
import { PageByName, PageInput, pageFrom, pageOf } from '../../core/operations/paging.ts';
import { Effect } from '../../core/run/results.ts';
import { ServerStatus } from '../../core/tools/catalog.ts';
import type { Tool } from '../../core/tools/tool.ts';

const ToolView = z.object({
  name: z.string(),
  description: z.string(),
  effect: Effect,
  inputSchema: z.record(z.string(), z.unknown()),
});

const operations = [
  defineOperation({
    name: 'tools.list',
    description: 'List the installed tools, with their effects and input schemas.',
    route: 'GET /v1/tools',
    input: z.strictObject({ ...PageByName, limit: PageInput.limit.unwrap().default(200) }),
    output: pageOf(ToolView),
    effect: 'read',
    role: 'viewer',
    agentUses: 'find_tools',
    async handler(paging, { catalog }) {
      await catalog.refresh();
      const tools = catalog.known().filter(({ refusal }) => !refusal);
      const { data, next } = pageFrom(tools, paging, ({ name }) => name);
      const viewOf = ({ name, description, effect, inputSchema }: Tool) => ({ name, description, effect, inputSchema });
      return { data: data.map(viewOf), next };
    },
  }),
  defineOperation({
    name: 'tools.servers',
    description: 'Check each MCP server: whether it answers, how many tools it has, and why it is down.',
    route: 'GET /v1/tools/servers',
    input: z.strictObject(PageInput),
    output: pageOf(ServerStatus),
    effect: 'read',
    role: 'viewer',
    async handler(paging, { catalog, store }) {
      await catalog.refresh();
      const servers = catalog.sources.flatMap((source) => source.status?.() ?? []);
      const redacted = servers.map((server) => ({ ...server, error: server.error && store.redact(server.error) }));
      return pageFrom(redacted, paging, ({ name }) => name);
    },
  }),
] as const;

/** Lets people see which tools and MCP servers there are. */
export const toolList = { operations } satisfies Feature;
