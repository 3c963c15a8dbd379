// An MCP server on the official SDK. Run as a program, it speaks only the newer generation, over stdio.
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

export function createModernServer({ era }) {
  const server = new McpServer({ name: 'modern', version: '1' });
  server.registerTool('double', { inputSchema: z.object({ n: z.number() }) }, ({ n }) => ({
    content: [{ type: 'text', text: `${2 * n} in the ${era} era` }],
  }));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(createModernServer, { legacy: 'reject' });
