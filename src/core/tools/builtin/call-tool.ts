import { z } from 'zod';
import { Problem } from '../../run/problem.ts';
import { builtIn } from '../tool.ts';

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
