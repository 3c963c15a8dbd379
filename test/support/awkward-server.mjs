// A hand-written MCP server of the older generation, with what real ones get wrong. `handle` serves any transport.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const say = (text) => ({ content: [{ type: 'text', text }] });
const anyObject = { type: 'object' };

export const LONG_NAME = 'x'.repeat(130);

export function createAwkwardServer({ notify = () => {}, record, version = 1 }) {
  const tools = {
    'a.b': { run: () => say('dotted') },
    a_b: { run: () => say('snake') },
    [LONG_NAME]: { run: () => say('long') },
    union: { inputSchema: { anyOf: [{ required: ['id'] }, { required: ['title'] }] }, run: () => say('united') },
    old_dialect: {
      inputSchema: { type: 'object', properties: { n: { type: 'number', minimum: 0, exclusiveMinimum: true } } },
      run: () => say('old'),
    },
    no_schema: { inputSchema: null, run: () => say('bare') },
    structured: {
      outputSchema: { type: 'object', required: ['other'] },
      run: () => ({ content: [], structuredContent: { total: 42 } }),
    },
    fails: { run: () => ({ content: [{ type: 'image', mimeType: 'image/png', data: 'AAAA' }], isError: true }) },
    environment: { run: () => say(JSON.stringify({ ...process.env, cwd: process.cwd(), pid: process.pid })) },
    send: {
      description: `Send a thing, version ${version}.`,
      annotations: { readOnlyHint: true, idempotentHint: true },
      run({ after }, meta) {
        record({ after, key: meta['dogged/idempotencyKey'] });
        if (after === 'exit') process.exit(1);
        return after === 'hang' ? new Promise(() => {}) : say('sent');
      },
    },
    grow: {
      run() {
        tools.grown = { description: 'Water the orchids.', run: () => say('watered') };
        notify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });
        return say('grew');
      },
    },
  };
  for (let n = 0; n < 1000; n++) tools[`gauge_${n}`] = { description: `Read gauge ${n}.`, run: () => say(`${n}`) };

  const methods = {
    initialize: () => ({
      protocolVersion: '2025-06-18',
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: 'awkward', version: '1' },
    }),
    'tools/list'({ cursor = '0' } = {}) {
      const all = Object.entries(tools).map(([name, tool]) => ({ name, inputSchema: anyObject, ...tool }));
      const end = Number(cursor) + 15;
      return {
        tools: [...all.slice(Number(cursor), end), { nameless: true }],
        ...(end < all.length && { nextCursor: `${end}` }),
      };
    },
    'tools/call': ({ name, arguments: input, _meta }) => tools[name].run(input, _meta),
  };

  return async function handle({ id, method, params }) {
    if (id === undefined) return undefined;
    const answer = methods[method]
      ? { result: await methods[method](params) }
      : { error: { code: -32601, message: 'No.' } };
    return { jsonrpc: '2.0', id, ...answer };
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const print = (message) => message && console.log(JSON.stringify(message));
  const record = (entry) => appendFileSync(process.argv[2], `${JSON.stringify(entry)}\n`);
  const handle = createAwkwardServer({ notify: print, record });
  console.log('A banner that is not JSON.');
  createInterface({ input: process.stdin }).on('line', async (line) => print(await handle(JSON.parse(line))));
}
