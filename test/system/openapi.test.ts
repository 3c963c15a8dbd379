import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { useApp } from '../support/app.ts';
import { call, complete } from '../support/model.ts';

const app = useApp({ files: { 'notes/a.md': 'a' } });

const AWKWARD = [
  '',
  ' ',
  '.',
  '..',
  '/',
  '../x',
  'notes',
  'notes/a.md',
  'notes/a.md/x',
  'default',
  '__proto__',
  'a:b',
  '*',
  '%',
  '"',
  '\0',
  'a\0b',
  '\ud83d',
  '語',
  'x'.repeat(3000),
  '2027-01-01',
  '9999-12-31',
  '0 16 * * 5',
];
const NUMBERS = [0, 1, 2, -1, 0.5, 2 ** 31, 2 ** 53 - 1, 1e308];

/** Values that mostly fit a JSON Schema, so that they get past validation and reach the handler. */
function valuesFor(schema, words, depth = 0) {
  const inner = (part) => valuesFor(part ?? {}, words, depth + 1);
  const choices = schema.anyOf ?? schema.oneOf;
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if ('const' in schema) return fc.constant(schema.const);
  if (choices) return fc.oneof(...choices.map(inner));
  if (schema.type === 'string') return words;
  if (schema.type === 'boolean') return fc.boolean();
  if (schema.type === 'number' || schema.type === 'integer') return fc.constantFrom(...NUMBERS);
  if (schema.type === 'array' && depth < 5) return fc.array(inner(schema.items), { maxLength: 2 });
  if (!schema.properties || depth >= 5)
    return fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.dictionary(words, words, { maxKeys: 2 }));
  // Each optional field is one more chance to be refused, so only a few are sent.
  const required = schema.required ?? [];
  const optional = Object.keys(schema.properties).filter((name) => !required.includes(name));
  return fc
    .subarray(optional, { maxLength: Math.min(2, optional.length) })
    .chain((some) =>
      fc.record(Object.fromEntries([...required, ...some].map((name) => [name, inner(schema.properties[name])]))),
    );
}

test('requests generated from the OpenAPI document never get a 500', async () => {
  const done = await app.run([call('write_file', { path: 'b.md', content: 'b' }), complete()]);
  const parked = await app.begin([call('write_file', { path: 'context.md', content: 'c' }), complete()]);
  const ids = [done.id, parked.id, (await app.approvals(parked))[0].id, 'default', 'owner', 'thing'];
  const words = fc.oneof(fc.constantFrom(...AWKWARD), fc.constantFrom(...ids));
  app.model.aside = () => complete();

  const { paths } = (await app.http('GET', '/openapi.json')).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
  );
  const failures = [];
  let successes = 0;
  // Deleting comes last, so that the rest have something to work on. What waits for a run to end would hold up the test.
  for (const { path, method, operationId, parameters, requestBody, responses } of operations.toSorted(
    (a, b) => (a.method === 'delete') - (b.method === 'delete'),
  )) {
    if (responses[200]?.content['text/event-stream'] || operationId === 'runs.wait') continue;
    const inUrl = parameters.filter((parameter) => parameter.in !== 'header');
    const urlSchema = {
      properties: Object.fromEntries(inUrl.map(({ name, schema }) => [name, schema])),
      required: inUrl.filter((p) => p.required).map(({ name }) => name),
    };
    const bodies = requestBody
      ? valuesFor(requestBody.content['application/json'].schema, words)
      : fc.constant(undefined);
    const samples = fc.sample(fc.tuple(valuesFor(urlSchema, words), bodies), {
      seed: Number(process.env.SEED ?? 1),
      numRuns: Number(process.env.RUNS ?? 12),
    });
    for (const [{ id = '', ...query }, body] of samples) {
      const asText = Object.entries(query).map(([name, value]) => [
        name,
        typeof value === 'string' ? value : JSON.stringify(value),
      ]);
      const url = `${path.replace('{id}', encodeURIComponent(id.toWellFormed()))}?${new URLSearchParams(asText).toString()}`;
      const { status, text } = await app.http(method.toUpperCase(), url, body);
      if (status < 300) successes += 1;
      if (status >= 500)
        failures.push(`${status} ${operationId} ${url.slice(0, 200)} ${JSON.stringify(body)?.slice(0, 200)} ${text}`);
    }
  }
  expect(failures).toEqual([]);
  expect(successes).toBeGreaterThan(operations.length);
});
