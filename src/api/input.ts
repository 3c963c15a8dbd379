import { isUtf8 } from 'node:buffer';
import type { FastifyRequest } from 'fastify';
import type { Operation } from '../core/operations/operation.ts';
import { DEEPEST_NESTING, isTooDeep, parseJson } from '../core/run/json.ts';
import { messageOf, Problem } from '../core/run/problem.ts';
import { jsonSchemaOf } from '../core/tools/tool.ts';

const invalid = (message: string): Problem => new Problem('invalid_input', message);

/** Every body is JSON, whatever its Content-Type says, so a bare `curl -d` works. */
export function parseBody(bytes: Buffer): unknown {
  if (!isUtf8(bytes)) throw invalid('The body is not UTF-8.');
  const text = new TextDecoder().decode(bytes);
  let body: unknown;
  try {
    body = text.trim() === '' ? undefined : parseJson(text);
  } catch (error) {
    throw invalid(`The body is not JSON: ${messageOf(error)}`);
  }
  if (isTooDeep(body)) throw invalid(`The body is nested more than ${DEEPEST_NESTING} deep.`);
  return body;
}

interface Field {
  type?: string;
  items?: { enum?: unknown[] };
}

/** Converts query text to the type that the schema wants. Text that does not fit is left for the schema to refuse. */
function fromText(value: unknown, { type, items }: Field = {}): unknown {
  if (type === 'array') return [value].flat().flatMap((item) => (items?.enum ? String(item).split(',') : item));
  if (typeof value !== 'string') return value;
  if (type === 'integer' || type === 'number') return value.trim() === '' ? value : Number(value);
  return type === 'boolean' ? ({ true: true, false: false }[value] ?? value) : value;
}

export function takesBody({ route }: Operation): boolean {
  return !/^(GET|DELETE) /.test(route);
}

/** Returns a function that merges a request's path, query and body into the operation's input. */
export function inputReader(operation: Operation): (request: FastifyRequest) => unknown {
  const fields = (jsonSchemaOf(operation.input).properties ?? {}) as Record<string, Field>;
  return ({ params, query, body = {}, headers }) => {
    if (typeof body !== 'object' || body === null || Array.isArray(body))
      throw invalid('The body must be a JSON object.');
    const resume = 'after' in fields && headers['last-event-id'] ? { after: headers['last-event-id'] } : {};
    const given = Object.entries({ ...(query as object), ...resume });
    const texts = given.map(([name, value]) => [name, fromText(value, fields[name])]);
    return { ...Object.fromEntries(texts), ...body, ...(params as object) };
  };
}
