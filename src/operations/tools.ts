import { z } from 'zod';
import { Effect } from '../domain/results.ts';
import { defineOperation, PageInput, pageFrom, pageOf } from './operation.ts';

const ToolView = z.object({
  name: z.string(),
  description: z.string(),
  effect: Effect,
  inputSchema: z.record(z.string(), z.unknown()),
});

export const toolOperations = [
  defineOperation({
    name: 'tools.list',
    description: 'List the installed tools, with their effects and input schemas.',
    route: 'GET /v1/tools',
    input: z.strictObject({
      ...PageInput,
      limit: PageInput.limit.unwrap().default(200),
      cursor: z.string().optional(),
    }),
    output: pageOf(ToolView),
    effect: 'read',
    role: 'viewer',
    agentUses: 'find_tools',
    async handler(paging, { catalog }) {
      const { data, next } = pageFrom(await catalog.list(), paging, ({ name }) => name);
      return {
        data: data.map(({ name, description, effect, inputSchema }) => ({ name, description, effect, inputSchema })),
        next,
      };
    },
  }),
] as const;
