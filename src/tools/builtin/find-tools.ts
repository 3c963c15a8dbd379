import MiniSearch from 'minisearch';
import { z } from 'zod';
import { isAllowed } from '../../domain/policy.ts';
import { count } from '../../domain/text.ts';
import type { Catalog } from '../catalog.ts';
import { builtIn, type Tool } from '../tool.ts';

const MOST_FOUND = 8;

export function findTools(catalog: Catalog): Tool {
  return builtIn({
    name: 'find_tools',
    description:
      'Search for more tools than those you can see, and get their input schemas. Use it before you decide that something cannot be done; then use call_tool.',
    input: z.strictObject({
      query: z.string().trim().min(1).max(1000).describe('What you want to do, in a few words, or a name.'),
    }),
    effect: 'read',
    async run({ query }, { state }) {
      const tools = (await catalog.list()).filter(({ name }) => isAllowed(state.setup, name));
      const index = new MiniSearch<Tool>({ idField: 'name', fields: ['name', 'description'] });
      index.addAll(tools);
      const found = index
        .search(query, { boost: { name: 2 }, prefix: true, fuzzy: 0.2 })
        .slice(0, MOST_FOUND)
        .flatMap(({ id }) => catalog.peek(id) ?? []);
      if (found.length === 0) return { summary: 'No tool matches. The search is complete; try other words.' };
      const lines = found.map(({ name, description, effect, inputSchema, details }) =>
        JSON.stringify({ name, description, effect, input: inputSchema, ...details }),
      );
      return { summary: `${count(found.length, 'tool')}, best first. Use call_tool.`, data: lines.join('\n') };
    },
  });
}
