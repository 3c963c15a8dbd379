// How an operation's input becomes a request, and a response becomes its output or a `Problem`.
import { createParser } from 'eventsource-parser';
import type { Delta, RunEvent } from '../core/run/events.ts';
import { parseJson, stringifyJson } from '../core/run/json.ts';
import { codeOf, Problem } from '../core/run/problem.ts';

/** Puts each field where a route such as "GET /v1/runs/:id" wants it: in the path, and then the query or the body. */
export function toRequest(route: string, input: object): { method: string; path: string; body?: string } {
  const [method, template] = route.split(' ') as [string, string];
  const fields: Record<string, unknown> = { ...input };
  const path = template.replace(/:(\w+)/g, (_, field) => {
    const value = encodeURIComponent((fields[field] as string | undefined) ?? '');
    // A URL drops such a segment, which would turn the cancelling of one run into that of all.
    if (/^\.{0,2}$/.test(value)) throw new Problem('invalid_input', `${field}: it must not be empty, "." or "..".`);
    delete fields[field];
    return value;
  });
  if (method !== 'GET' && method !== 'DELETE') return { method, path, body: stringifyJson(fields) };

  const query = new URLSearchParams();
  for (const [field, value] of Object.entries(fields)) {
    for (const item of [value ?? []].flat()) query.append(field, item as string);
  }
  return { method, path: `${path}?${query.toString()}` };
}

/** The error leaves the value out, since it may be a token. */
export function headersOf(values: Record<string, string | undefined>): Headers {
  const headers = new Headers();
  for (const [name, value] of Object.entries(values)) {
    try {
      if (value) headers.set(name, value);
    } catch {
      throw new Problem('invalid_input', `The header ${name} has a character that HTTP cannot carry.`);
    }
  }
  return headers;
}

/** `fetch` says only "fetch failed", and keeps the reason, such as a bad certificate, as the cause. */
export function unreachable(what: string, error: unknown): Problem {
  const code = codeOf((error as Error).cause);
  return new Problem('unreachable', code ? `${what} (${code}).` : `${what}.`, { status: 503 });
}

/** Whether a call failed because the server is away or busy, so that it may succeed later. */
export function isPassing(error: unknown): boolean {
  return error instanceof Problem && (error.status >= 500 || error.status === 429);
}

export async function refusalOf(response: Response): Promise<Problem> {
  const { status } = response;
  const document = (await response.json().catch(() => undefined)) as { code?: string; detail?: string } | undefined;
  const { code = 'http_error', detail = `The server answered ${status}.`, ...details } = document ?? {};
  return new Problem(code, detail, { status, details });
}

async function assertType({ url, headers, body }: Response, wanted: string): Promise<void> {
  const type = headers.get('content-type') ?? 'no content type';
  if (type.startsWith(wanted)) return;
  await body?.cancel();
  throw new Problem('unexpected_answer', `${url} answered with ${type}, and not ${wanted}.`, { status: 406 });
}

function brokeOff({ url }: Response, signal?: AbortSignal): (error: unknown) => never {
  return (error) => {
    throw signal?.aborted ? error : unreachable(`The answer from ${url} broke off`, error);
  };
}

export async function jsonOf<Output>(response: Response, signal?: AbortSignal): Promise<Output> {
  await assertType(response, 'application/json');
  return response.text().then(parseJson).catch(brokeOff(response, signal));
}

export async function* eventsOf(response: Response, signal?: AbortSignal): AsyncGenerator<RunEvent | Delta> {
  await assertType(response, 'text/event-stream');
  const parsed: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => parsed.push(data) });
  // Not every browser can iterate over a stream.
  const reader = (response.body as ReadableStream<Uint8Array<ArrayBuffer>>)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  try {
    for (;;) {
      const { done, value } = await reader.read().catch(brokeOff(response, signal));
      if (done) return;
      parser.feed(value);
      for (const data of parsed.splice(0)) yield parseJson(data);
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}
