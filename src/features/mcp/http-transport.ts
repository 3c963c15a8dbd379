import { type FetchLike, isJSONRPCRequest, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { markText, markValue, unmarkText } from '../../core/run/json.ts';
import { cutOff, LARGEST_MESSAGE, tooLarge } from './messages.ts';
import type { Address, Program } from './settings.ts';

const DATA_LINE = /(?<=^|[\r\n])data:[^\r\n]*/g;

/** Passes a body on with its long integers marked. Past the size limit it stops, and answers with an error instead. */
function relay(isEventStream: boolean, request: string | undefined): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder();
  const marked = (text: string): Buffer =>
    Buffer.from(isEventStream ? text.replace(DATA_LINE, markText) : markText(text));
  let unsent = '';
  let size = 0;
  return new TransformStream({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > LARGEST_MESSAGE) {
        // A resumed stream has no request id, but any answer stops the SDK from resuming it again.
        const answer = JSON.stringify(tooLarge(JSON.parse(request ?? '{}').id ?? -1));
        controller.enqueue(Buffer.from(isEventStream ? `\n\ndata: ${answer}\n\n` : answer));
        return controller.terminate();
      }
      const text = decoder.decode(chunk, { stream: true });
      const linesEnd = isEventStream ? Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1 : 0;
      if (linesEnd > 0) controller.enqueue(marked(unsent + text.slice(0, linesEnd)));
      unsent = linesEnd > 0 ? text.slice(linesEnd) : unsent + text;
    },
    flush: (controller) => controller.enqueue(marked(unsent)),
  });
}

function relaying(fetch: FetchLike): FetchLike {
  return async (url, init) => {
    const body = typeof init?.body === 'string' ? unmarkText(init.body) : undefined;
    const response = await fetch(url, { ...init, body });
    const isEventStream = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
    return response.body ? new Response(response.body.pipeThrough(relay(isEventStream, body)), response) : response;
  };
}

/** The SDK's transport, with long integers kept exact and a limit on the size of an answer. */
export class HttpTransport extends StreamableHTTPClientTransport {
  constructor({ url, headers, fetch }: Exclude<Address, Program>) {
    super(new URL(url), { requestInit: { headers }, fetch: relaying(fetch) });
  }

  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return super.send(markValue(message), options);
    // The SDK leaves a request whose stream has broken to wait for its timeout. This fails it at once.
    const onRequestStreamEnd = (): void => this.onmessage?.(cutOff(message.id));
    return super.send(markValue(message), { ...options, onRequestStreamEnd });
  }
}
