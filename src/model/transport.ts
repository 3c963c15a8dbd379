import { Readable } from 'node:stream';
import { Agent, request } from 'undici';

/**
 * The SDK's `fetch`. The standard one copies, re-encodes and tees each request body, which for a long conversation
 * costs more than all the rest of a turn. Redirects are not followed, so the key goes only where it was meant to.
 */
export function createTransport(): typeof fetch {
  // The SDK has its own time limits, which allow for a model that thinks for minutes.
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  return async (url, { method, headers, body, signal } = {}) => {
    const options = { dispatcher, method, signal, headers: headers as Headers, body: body as Buffer | undefined };
    const response = await request(url as string, options);
    const stream = Readable.toWeb(response.body) as ReadableStream;
    return new Response(stream, { status: response.statusCode, headers: response.headers as Record<string, string> });
  };
}
