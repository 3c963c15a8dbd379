import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Caller } from '../domain/actor.ts';
import { forbidden } from '../domain/problem.ts';

export function routeMetrics(
  app: FastifyInstance,
  render: () => Promise<string>,
  callerOf: (request: FastifyRequest) => Caller,
): void {
  app.get('/metrics', async (request, reply) => {
    if (callerOf(request).scopes !== null) {
      throw forbidden('The metrics cover every scope, so they need a token that does.');
    }
    const text = await render();
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send(text);
  });
}
