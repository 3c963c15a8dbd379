import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Core } from '../../core/core.ts';
import type { Feature } from '../../core/feature.ts';
import type { Caller } from '../../core/run/actor.ts';
import { forbidden } from '../../core/run/problem.ts';
import type { McpEndpoint } from './endpoint.ts';

/** MCP requires this Origin check, so that no other site's script can call the endpoint, even with a token. */
function assertSameOrigin({ headers: { origin, host } }: FastifyRequest): void {
  if (origin === undefined || (URL.canParse(origin) && new URL(origin).host === host)) return;
  throw forbidden('A page of another origin may not use /mcp.');
}

/** Serves the operations over MCP. The SDK is loaded by the first request. */
function routeMcp(app: FastifyInstance, core: Core, callerOf: (request: FastifyRequest) => Caller): void {
  let endpoint: Promise<McpEndpoint> | undefined;
  app.addHook('onClose', async () => (await endpoint)?.close());
  app.route({
    method: ['GET', 'POST', 'DELETE'],
    url: '/mcp',
    exposeHeadRoute: false,
    async handler(request, reply) {
      assertSameOrigin(request);
      endpoint ??= import('./endpoint.ts').then(({ createMcpEndpoint }) => createMcpEndpoint(core));
      const { serve } = await endpoint;
      reply.hijack();
      // An MCP caller counts as an agent, whoever's token it uses.
      await serve({ ...callerOf(request), agent: {} }, request.raw, reply.raw, request.body ?? null);
    },
  });
}

export const mcpServer = {
  setup: (core) => ({ routes: (app, callerOf) => routeMcp(app, core, callerOf) }),
} satisfies Feature;
