// An MCP server that writes its JSON by hand, and so can hold 64-bit ids. `answerTo` serves any transport.
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const ID = 1834729104857293017n;

const email = { type: 'string', pattern: '^([a-z0-9]+[._-]?)+@[a-z]+$' };
const results = {
  initialize: () =>
    '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}',
  'tools/list': () =>
    `{"tools":[{"name":"huge"},{"name":"echo","inputSchema":{"type":"object","properties":{
    "id":{"type":"integer","maximum":${ID}},"to":${JSON.stringify(email)}}}}]}`.replace(/\s/g, ''),
  'tools/call'({ name }, line) {
    if (name === 'huge') return `{"content":[{"type":"text","text":"${'x'.repeat(65 * 2 ** 20)}"}]}`;
    return `{"content":[],"structuredContent":${/"arguments":(.*),"_meta"/.exec(line)[1]}}`;
  },
};

export function answerTo(line) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return undefined;
  const answer = results[method]
    ? `"result":${results[method](params, line)}`
    : '"error":{"code":-32601,"message":"No."}';
  return `{${answer},"jsonrpc":"2.0","id":${JSON.stringify(id)}}`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  createInterface({ input: process.stdin }).on('line', (line) => console.log(answerTo(line) ?? ''));
}
