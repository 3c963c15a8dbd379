import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';
import type { z } from 'zod';
import type { EventStream } from '../core/operations/operation.ts';
import { stringifyJson } from '../core/run/json.ts';

/** Proxies cut connections that are quiet for as little as 15 seconds. */
const KEEP_ALIVE_MS = 5000;

export async function sendEvents(
  reply: FastifyReply,
  events: z.infer<typeof EventStream>,
  gone: AbortSignal,
): Promise<void> {
  const { raw } = reply.hijack();
  raw.writeHead(200, {
    ...(reply.getHeaders() as OutgoingHttpHeaders),
    'content-type': 'text/event-stream; charset=utf-8',
    'cache-control': 'no-cache, no-transform',
    'x-accel-buffering': 'no',
  });
  raw.write('retry: 1000\n\n');
  const keepAlive = setInterval(() => raw.write(': keep-alive\n\n'), KEEP_ALIVE_MS);
  try {
    for await (const event of events) {
      const id = 'seq' in event && event.seq ? `id: ${event.seq}\n` : '';
      if (!raw.write(`${id}event: ${event.type}\ndata: ${stringifyJson(event)}\n\n`))
        await once(raw, 'drain', { signal: gone });
    }
    raw.end();
  } catch (error) {
    if (!gone.aborted) reply.log.error({ err: error }, 'A stream failed.');
    // A clean end would tell the client that the run has ended.
    raw.destroy();
  } finally {
    clearInterval(keepAlive);
  }
}
