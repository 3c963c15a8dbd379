import { Readable } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { Core } from '../core/core.ts';
import { Download, EventStream, invoke, type Operation } from '../core/operations/operation.ts';
import type { Caller } from '../core/run/actor.ts';
import { inputReader } from './input.ts';
import { sendEvents } from './sse.ts';

/** Always an attachment, and sandboxed, so that a file an agent wrote can never run as this origin. */
function sendDownload(reply: FastifyReply, { name, mediaType, body }: z.infer<typeof Download>): FastifyReply {
  const encoded = encodeURIComponent(name.toWellFormed()).replace(
    /['()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );
  return reply
    .type(mediaType)
    .header('content-disposition', `attachment; filename*=UTF-8''${encoded}`)
    .header('content-security-policy', "sandbox; default-src 'none'")
    .header('x-content-type-options', 'nosniff')
    .send(Readable.from(body, { objectMode: false }));
}

/** The caller may have left already, while their token was being checked. */
function whenGone({ raw }: FastifyReply): AbortSignal {
  const gone = new AbortController();
  if (raw.destroyed) gone.abort('closed');
  else raw.once('close', () => gone.abort('closed'));
  return gone.signal;
}

export function routeOperation(
  app: FastifyInstance,
  operation: Operation,
  core: Core,
  callerOf: (request: FastifyRequest) => Caller,
): void {
  const [method, url] = operation.route.split(' ') as [string, string];
  const inputOf = inputReader(operation);
  app.route({
    method,
    url,
    exposeHeadRoute: false,
    async handler(request, reply) {
      const gone = whenGone(reply);
      const idempotencyKey = request.headers['idempotency-key']?.toString() || undefined;
      const credential = request.headers.authorization;
      const context = { ...core, caller: callerOf(request), signal: gone, idempotencyKey, credential };
      const output = await invoke(operation, inputOf(request), context);
      if (operation.output === EventStream) return sendEvents(reply, output as z.infer<typeof EventStream>, gone);
      if (operation.output === Download) return sendDownload(reply, output as z.infer<typeof Download>);
      return reply.code(operation.status ?? 200).send(output);
    },
  });
}
