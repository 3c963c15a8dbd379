import { z } from 'zod';
import { Download, EventStream, type Operation } from '../core/operations/operation.ts';
import { jsonSchemaOf } from '../core/tools/tool.ts';
import { VERSION } from '../core/workspace/packaged.ts';
import { takesBody } from './input.ts';

const ProblemDocument = z.looseObject({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  code: z.string(),
  detail: z.string(),
});

function contentOf({ output }: Operation): object {
  if (output === EventStream) return { 'text/event-stream': { schema: { type: 'string' } } };
  if (output === Download) return { '*/*': { schema: { type: 'string', format: 'binary' } } };
  return { 'application/json': { schema: jsonSchemaOf(output) } };
}

function describe(operation: Operation): object {
  const { name, description, route, role, effect, humanOnly, status = 200 } = operation;
  const input: { properties?: object; required?: string[] } = jsonSchemaOf(operation.input);
  const { properties = {}, required = [], ...rest } = input;
  const placeOf = (field: string): string =>
    route.includes(`/:${field}`) ? 'path' : takesBody(operation) ? 'body' : 'query';
  const fields = Object.entries(properties).map(([field, schema]) => ({
    name: field,
    in: placeOf(field),
    required: required.includes(field),
    schema,
  }));
  const inBody = fields.filter((field) => field.in === 'body');
  const body = {
    ...rest,
    properties: Object.fromEntries(inBody.map((field) => [field.name, field.schema])),
    required: inBody.filter((field) => field.required).map((field) => field.name),
  };
  const idempotency = effect === 'read' ? [] : [{ name: 'Idempotency-Key', in: 'header', schema: { type: 'string' } }];
  return {
    operationId: name,
    tags: [name.split('.')[0]],
    summary: description,
    description: `Needs the role ${role}.${humanOnly ? ` Only for people. ${humanOnly}` : ''}`,
    'x-effect': effect,
    parameters: [...fields.filter((field) => field.in !== 'body'), ...idempotency],
    ...(inBody.length > 0 && {
      requestBody: { required: body.required.length > 0, content: { 'application/json': { schema: body } } },
    }),
    responses: {
      [status]: { description: 'Success.', content: contentOf(operation) },
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

export function openApiDocument(operations: readonly Operation[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const operation of operations) {
    const [method = '', path = ''] = operation.route.replace(/:(\w+)/g, '{$1}').split(' ');
    paths[path] = { ...paths[path], [method.toLowerCase()]: describe(operation) };
  }
  const problem = {
    description: 'An RFC 9457 problem.',
    content: { 'application/problem+json': { schema: jsonSchemaOf(ProblemDocument) } },
  };
  return {
    openapi: '3.1.0',
    info: { title: 'Dogged', version: VERSION, description: 'A durable runtime for agents.' },
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } }, responses: { Problem: problem } },
    paths,
  };
}
