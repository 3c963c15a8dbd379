import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Caller } from '../domain/actor.ts';
import { forbidden } from '../domain/problem.ts';
import type { Services } from '../operations/services.ts';
import type { McpEndpoint } from './mcp-server.ts';

/** The protocol's guard against web pages: no other site's script may call this, whatever it holds. */
function assertSameOrigin({ headers: { origin, host } }: FastifyRequest): void {
  if (origin === undefined || (URL.canParse(origin) && new URL(origin).host === host)) return;
  throw forbidden('A page of another origin may not use /mcp.');
}

/** Serves the operations over MCP. The SDK is loaded by the first request. */
export function routeMcp(
  app: FastifyInstance,
  services: Services,
  callerOf: (request: FastifyRequest) => Caller,
): void {
  let endpoint: Promise<McpEndpoint> | undefined;
  app.addHook('onClose', async () => (await endpoint)?.close());
  app.route({
    method: ['GET', 'POST', 'DELETE'],
    url: '/mcp',
    exposeHeadRoute: false,
    async handler(request, reply) {
      assertSameOrigin(request);
      endpoint ??= import('./mcp-server.ts').then(({ createMcpEndpoint }) => createMcpEndpoint(services));
      const { serve } = await endpoint;
      reply.hijack();
      // Whoever's token it is, what speaks MCP is a model.
      await serve({ ...callerOf(request), agent: {} }, request.raw, reply.raw, request.body ?? null);
    },
  });
}
