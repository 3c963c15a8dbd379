import { Readable } from 'node:stream';
import { type Dispatcher, request } from 'undici';

/** The SDK has its own time limits, which allow for a model that thinks for minutes. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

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
      // undici reports a proxy's refusal as an abort, which the SDK would pass on as a timeout.
      throw error.name === 'AbortError' && !signal?.aborted ? new Error(error.message) : error;
    });
    const stream = Readable.toWeb(response.body) as ReadableStream;
    return new Response(stream, { status: response.statusCode, headers: response.headers as Record<string, string> });
  };
}
