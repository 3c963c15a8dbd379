import { Readable } from 'node:stream';
import { type Dispatcher, request } from 'undici';
import { codeOf } from '../../../run/problem.ts';

/** The SDK has its own time limits, which allow for a model that thinks for minutes. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

/** How undici reports that a proxy refused a tunnel, or wants a password. */
const PROXY_REFUSALS = new Set<unknown>(['UND_ERR_ABORTED', 'UND_ERR_INVALID_ARG']);

/**
 * The SDK's `fetch`. The standard one copies, re-encodes and tees each request body, which for a long conversation
 * costs more than all the rest of a turn. Redirects are not followed, so the key goes only where it was meant to.
 */
export function createTransport(dispatcher: Dispatcher): typeof fetch {
  return async (url, { method, headers, body, signal } = {}) => {
    const response = await request(url as string, {
      ...NO_TIMEOUTS,
      dispatcher,
      method,
      signal,
      // On the way to a proxy, undici keeps only the headers of a plain object.
      headers: Object.fromEntries(new Headers(headers)),
      body: body as Buffer | undefined,
    }).catch((error: Error) => {
      if (signal?.aborted || !PROXY_REFUSALS.has(codeOf(error))) throw error;
      // The SDK would take an abort for a timeout, and of any error it shows only the code.
      throw Object.assign(new Error(error.message), { code: error.message });
    });
    const stream = Readable.toWeb(response.body) as ReadableStream;
    return new Response(stream, { status: response.statusCode, headers: response.headers as Record<string, string> });
  };
}
