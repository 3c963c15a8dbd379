// A program that embeds Dogged and gives it a tool, for the `library` scenario.
import { parseArgs } from 'node:util';
import { defineTool, startServer } from 'dogged';
import { z } from 'zod';

const makeText = defineTool({
  name: 'make_text',
  description: 'Make a text of the given size.',
  input: z.object({ bytes: z.int() }),
  effect: 'read',
  run: ({ bytes }) => 'A line of text.\n'.repeat(bytes / 16),
});

const options = Object.fromEntries(
  ['home', 'workspace', 'port', 'temporal-port'].map((name) => [name, { type: 'string' }]),
);
const { home, workspace, port, 'temporal-port': temporalPort } = parseArgs({ options, allowPositionals: true }).values;
const server = await startServer({ home, workspace, port: +port, temporalPort: +temporalPort, tools: [makeText] });
process.once('SIGTERM', () => server.close());
