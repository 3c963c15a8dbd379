import {
  type CallToolResult,
  Client,
  type Tool as Definition,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
  type Transport,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import { isTooDeep, unmarkText, unmarkValue } from '../../core/run/json.ts';
import { codeOf, messageOf, Problem } from '../../core/run/problem.ts';
import { oneLine } from '../../core/run/text.ts';
import {
  AnswerTooLarge,
  causeOf,
  neverConnected,
  OutcomeUnknown,
  SessionExpired,
  TryAgain,
} from '../../core/tools/faults.ts';
import { VERSION } from '../../core/workspace/packaged.ts';
import { HttpTransport } from './http-transport.ts';
import { CUT_OFF, TOO_LARGE } from './messages.ts';
import type { Address } from './settings.ts';
import { stdioTransport } from './stdio-transport.ts';

const MOST_PAGES = 2000;
const KEPT_COMPLAINT = 500;

interface SessionOptions {
  address: Address;
  /** For the handshake, and for a listing. */
  timeout: number;
  onToolsChanged(): void;
  onClose(): void;
}

/** The SDK's own schema would refuse a whole list for one odd tool in it. */
const ToolPage = z.looseObject({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

function faultOf(error: unknown, transport: Transport | undefined): Error {
  // The SDK quotes a refusal's body, in which the transport has marked the long integers.
  const cause = unmarkText(causeOf(error));
  if (error instanceof ProtocolError && error.code === TOO_LARGE) return new AnswerTooLarge(`${cause}.`);
  if (error instanceof ProtocolError && error.code !== CUT_OFF) return new Problem('tool_failed', cause);
  if (neverConnected(error)) return new TryAgain(`The server cannot be reached, so nothing was sent: ${cause}`);
  if (error instanceof SdkHttpError && error.status < 500) {
    // The specification says 404, and many servers answer 400.
    if (transport?.sessionId && [400, 404].includes(error.status)) return new SessionExpired(cause);
    const refusal = `The server refused the call with status ${error.status}: ${cause}`;
    return error.status === 429 ? new TryAgain(refusal) : new Problem('tool_failed', refusal);
  }
  return new OutcomeUnknown(`the server gave no answer (${cause}).`);
}

export type Session = ReturnType<typeof createSession>;

/** One connection to a server, from its handshake to its end. */
export function createSession({ address, timeout, onToolsChanged, onClose }: SessionOptions) {
  const newClient = (mode: 'auto' | 'legacy'): Client =>
    new Client(
      { name: 'dogged', version: VERSION },
      {
        versionNegotiation: { mode },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: onToolsChanged } },
      },
    );
  // Some older stdio servers exit on the newer handshake, so the legacy handshake is tried first.
  let client = newClient('url' in address ? 'auto' : 'legacy');
  let transport: Transport | undefined;
  let complaint = '';
  let underWay = 0;
  let retired = false;

  function newTransport(): Transport {
    if ('url' in address) return new HttpTransport(address);
    return stdioTransport(address, (text) => (complaint = `${complaint}${text}`.slice(0, 20 * KEPT_COMPLAINT)));
  }

  async function handshake(): Promise<void> {
    transport = newTransport();
    await client.connect(transport, { timeout }).catch((error) => {
      if ('url' in address || !(error instanceof ProtocolError) || retired) throw error;
      [client, transport] = [newClient('auto'), newTransport()];
      return client.connect(transport, { timeout });
    });
  }

  async function close(): Promise<void> {
    retired = true;
    await transport?.close().catch(() => {});
  }

  /** Sends a request. The class of any error says whether the server may have acted. */
  async function send<Result>(request: (client: Client) => Promise<Result>): Promise<Result> {
    if (!client.transport) throw new SessionExpired('The connection is closed.');
    underWay += 1;
    try {
      return await request(client);
    } catch (error) {
      throw faultOf(error, transport);
    } finally {
      underWay -= 1;
      if (retired && underWay === 0) void close();
    }
  }

  return {
    send,
    close,
    hasResources: (): boolean => Boolean(client.getServerCapabilities()?.resources),
    isBusy: (): boolean => underWay > 0,

    async open(): Promise<void> {
      await handshake().catch((error) => {
        const missing = codeOf(error) === 'ENOENT' && 'command' in address;
        if (missing) throw new Error(`There is no program ${address.command}, or no folder ${address.cwd}.`);
        const printed = complaint && ` It printed: ${oneLine(complaint, KEPT_COMPLAINT)}`;
        throw new Error(`${causeOf(error).replace(/\.$/, '')}.${printed}`);
      });
      client.onclose = () => {
        // An HTTP transport reports every close, and `onClose` may close it again.
        client.onclose = undefined;
        onClose();
      };
    },

    async listTools(): Promise<unknown[]> {
      if (!client.getServerCapabilities()?.tools) return [];
      const signal = AbortSignal.timeout(timeout);
      const pages: unknown[][] = [];
      for (let cursor: string | undefined; pages.length < MOST_PAGES; ) {
        const request = { method: 'tools/list', params: cursor ? { cursor } : {} };
        const page = await client.request(request, ToolPage, { signal, timeout }).catch((error) => {
          throw new Error(`It does not list its tools: ${messageOf(error)}`);
        });
        pages.push(page.tools.filter((tool) => !isTooDeep(tool)).map(unmarkValue));
        if (!page.nextCursor) return pages.flat();
        cursor = page.nextCursor;
      }
      throw new Error(`Its list of tools has more than ${MOST_PAGES} pages.`);
    },

    callTool(
      { name, inputSchema }: Definition,
      input: unknown,
      key: string,
      options: RequestOptions,
    ): Promise<CallToolResult> {
      const params = { name, arguments: input as Record<string, unknown>, _meta: { 'dogged/idempotencyKey': key } };
      // The output schema is withheld: the SDK would fail a call that took effect if its result did not match.
      return send(() => client.callTool(params, { ...options, toolDefinition: { name, inputSchema } }));
    },

    /** Closes once the requests under way have their answers. */
    retire(): void {
      retired = true;
      if (underWay === 0) void close();
    },
  };
}
