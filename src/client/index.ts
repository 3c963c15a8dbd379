import type { z } from 'zod';
import type { Delta, RunEvent } from '../core/run/events.ts';
import { Problem } from '../core/run/problem.ts';
import type { Ending, Status } from '../core/run/run.ts';
import type { Operations } from '../features/index.ts';
import { createKeyKeeper } from './keys.ts';
import { eventsOf, headersOf, isPassing, jsonOf, refusalOf, toRequest, unreachable } from './wire.ts';

export type { Approval } from '../core/run/approvals.ts';
export type { Run } from '../core/run/run.ts';
export { type Delta, isPassing, Problem, type RunEvent };

export type OperationName = keyof Operations;
export type InputOf<Name extends OperationName> = z.input<Operations[Name]['input']>;
export type OutputOf<Name extends OperationName> = z.output<Operations[Name]['output']>;

export interface ClientOptions {
  url: string;
  token: string;
  /** For a person's client: `call` gives each change an idempotency key, and keeps it for a retry that follows. */
  automaticKeys?: boolean;
}

export interface RequestOptions {
  signal?: AbortSignal;
  idempotencyKey?: string;
}

export interface Client {
  /** Runs an operation that answers with JSON. A refusal is thrown as a `Problem`, with its `code` and `status`. */
  call<Name extends OperationName>(name: Name, input: InputOf<Name>, options?: RequestOptions): Promise<OutputOf<Name>>;
  /** Runs any operation, such as a download, and returns the response. */
  request<Name extends OperationName>(name: Name, input: InputOf<Name>, options?: RequestOptions): Promise<Response>;
  /** A run's events and live text until it ends. It waits for a server that is away, and has no gap or repeat. */
  follow(runId: string, options?: { after?: number; signal?: AbortSignal }): AsyncGenerator<RunEvent | Delta>;
}

const RECONNECT_MS = 1000;

/** The domain's own list would bring zod into every program that uses the client. */
const ENDINGS: Status[] = ['completed', 'failed', 'cancelled'] satisfies Ending[];

export function createClient({ url, token, automaticKeys }: ClientOptions): Client {
  const base = url.replace(/\/+$/, '');
  const sendKeyed = createKeyKeeper();
  let routes: Record<string, string> | undefined;

  async function send(path: string, { idempotencyKey, ...init }: RequestInit & RequestOptions): Promise<Response> {
    const headers = headersOf({
      authorization: `Bearer ${token}`,
      'content-type': init.body ? 'application/json' : undefined,
      'idempotency-key': idempotencyKey,
    });
    const response = await fetch(base + path, { ...init, headers }).catch((error) => {
      throw init.signal?.aborted ? error : unreachable(`No Dogged server answers at ${base}`, error);
    });
    if (!response.ok) throw await refusalOf(response);
    return response;
  }

  async function routeOf(name: OperationName, signal?: AbortSignal): Promise<string> {
    routes ??= (await jsonOf<{ routes?: typeof routes }>(await send('/v1', { signal }), signal)).routes;
    const route = routes?.[name];
    if (!route) throw new Problem('not_found', `The server at ${base} has no operation ${name}.`, { status: 404 });
    return route;
  }

  const request: Client['request'] = async (name, input, { signal, idempotencyKey } = {}) => {
    const { path, method, body } = toRequest(await routeOf(name, signal), input);
    return send(path, { method, body, signal, idempotencyKey });
  };

  const call: Client['call'] = async (name, input, { signal, idempotencyKey } = {}) => {
    const { path, method, body } = toRequest(await routeOf(name, signal), input);
    const attempt = async (key?: string): Promise<OutputOf<typeof name>> =>
      jsonOf(await send(path, { method, body, signal, idempotencyKey: key }), signal);
    const needsKey = automaticKeys && method !== 'GET' && idempotencyKey === undefined;
    return needsKey ? sendKeyed(`${method} ${path} ${body}`, attempt) : attempt(idempotencyKey);
  };

  const follow: Client['follow'] = async function* (id, { after = 0, signal } = {}) {
    let seq = after;
    let hasEnded = false;
    for (;;) {
      try {
        for await (const event of eventsOf(await request('runs.stream', { id, after: seq }, { signal }), signal)) {
          if ('seq' in event) seq = event.seq;
          if (event.type === 'run.status') hasEnded = ENDINGS.includes(event.data.status);
          yield event;
        }
        if (hasEnded) return;
        // A proxy may close a stream as cleanly as the server does once the run has ended.
        const run = await call('runs.get', { id }, { signal });
        if (ENDINGS.includes(run.status) && run.seq <= seq) return;
      } catch (error) {
        if (!isPassing(error)) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  };

  return { call, request, follow };
}
