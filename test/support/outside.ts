// The outside world, as an MCP server in the test's own process: it outlives every kill and counts what reaches it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

/** `send` is an effect and `look_up` a read. `answer` is awaited before either replies, and may never resolve. */
export async function startOutside() {
  const outside = {
    sent: [] as string[],
    answer: (_tool, _text): unknown => undefined,
    timesSent: (text) => outside.sent.filter((each) => each === text).length,
    settings: (timeoutSeconds = 60) => ({
      mcpServers: { outside: { url: `http://127.0.0.1:${server.address().port}/mcp`, timeoutSeconds } },
      tools: { 'outside/look_up': { effect: 'read' } },
    }),
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
  const handler = createMcpHandler(() => {
    const mcp = new McpServer({ name: 'outside', version: '1.0.0' });
    for (const tool of ['send', 'look_up']) {
      mcp.registerTool(tool, { description: tool, inputSchema: z.object({ text: z.string() }) }, async ({ text }) => {
        if (tool === 'send') outside.sent.push(text);
        await outside.answer(tool, text);
        return { content: [{ type: 'text', text: 'Done.' }] };
      });
    }
    return mcp;
  });
  const server = createServer(toNodeHandler(handler));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return outside;
}
