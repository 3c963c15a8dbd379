import { createParser } from 'eventsource-parser';
import type { z } from 'zod';
import type { Delta, RunEvent } from '../domain/events.ts';
import { Problem } from '../domain/problem.ts';
import type { Operations } from '../operations/index.ts';

export type OperationName = keyof Operations;
export type InputOf<Name extends OperationName> = z.input<Operations[Name]['input']>;
export type OutputOf<Name extends OperationName> = z.output<Operations[Name]['output']>;

export interface ClientOptions {
  url: string;
  token: string;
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
  /** A run's events and live text until it ends. It reconnects by itself, with no gap or repeat. */
  follow(runId: string, options?: { after?: number; signal?: AbortSignal }): AsyncGenerator<RunEvent | Delta>;
}

const RECONNECT_MS = 1000;

async function* eventsOf(response: Response): AsyncGenerator<RunEvent | Delta> {
  const parsed: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => parsed.push(data) });
  const reader = (response.body as ReadableStream<Uint8Array<ArrayBuffer>>)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      parser.feed(chunk.value);
      for (const data of parsed.splice(0)) yield JSON.parse(data);
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}

export function createClient({ url, token }: ClientOptions): Client {
  const base = url.replace(/\/$/, '');
  let routes: Record<string, string> | undefined;

  async function send(
    path: string,
    init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> },
  ): Promise<Response> {
    const response = await fetch(base + path, {
      ...init,
      headers: { ...init.headers, authorization: `Bearer ${token}` },
    }).catch((error) => {
      if (init.signal?.aborted) throw error;
      throw new Problem('unreachable', `No Dogged server answers at ${base}.`, { status: 503 });
    });
    if (response.ok) return response;
    const {
      code = 'http_error',
      detail = `The server answered ${response.status}.`,
      ...details
    } = (await response.json().catch(() => ({}))) as { code?: string; detail?: string };
    throw new Problem(code, detail, { status: response.status, details });
  }

  const request: Client['request'] = async (name, input, { signal, idempotencyKey } = {}) => {
    routes ??= ((await (await send('/v1', { signal })).json()) as { routes: Record<string, string> }).routes;
    const [method, template] = routes[name]?.split(' ') ?? [];
    if (!template) throw new Problem('not_found', `This server has no operation ${name}.`, { status: 404 });
    const fields: Record<string, unknown> = { ...input };
    const path = template.replace(/:(\w+)/g, (_, field) => {
      const value = encodeURIComponent(String(fields[field]));
      // A URL drops such a segment, which would turn the cancelling of one run into that of all.
      if (/^\.{0,2}$/.test(value)) throw new Problem('invalid_input', `${field}: it must not be empty, "." or "..".`);
      delete fields[field];
      return value;
    });
    const headers: Record<string, string> = idempotencyKey ? { 'idempotency-key': idempotencyKey } : {};
    if (method !== 'GET' && method !== 'DELETE') {
      return send(path, {
        method,
        signal,
        headers: { ...headers, 'content-type': 'application/json' },
        body: JSON.stringify(fields),
      });
    }
    const pairs = Object.entries(fields).flatMap(([field, value]) =>
      [value ?? []].flat().map((item) => [field, `${item as string}`]),
    );
    return send(`${path}?${new URLSearchParams(pairs as [string, string][]).toString()}`, { method, signal, headers });
  };

  return {
    request,
    call: async (name, input, options) => (await request(name, input, options)).json() as never,
    async *follow(id, { after = 0, signal } = {}) {
      for (let seq = after; ; await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS))) {
        try {
          for await (const event of eventsOf(await request('runs.stream', { id, after: seq }, { signal }))) {
            if ('seq' in event) seq = event.seq;
            yield event;
          }
          return;
        } catch (error) {
          if (signal?.aborted || (error instanceof Problem && error.status < 500 && error.status !== 429)) throw error;
        }
      }
    },
  };
}
