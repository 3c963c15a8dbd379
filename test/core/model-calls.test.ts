import { once } from 'node:events';
import { createServer } from 'node:http';
import Anthropic from '@anthropic-ai/sdk';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { finishedText } from '../../src/core/model/aside.ts';
import { createModels } from '../../src/core/model/models.ts';
import { anthropicProvider } from '../../src/core/model/providers/anthropic/provider.ts';
import { ModelSettings } from '../../src/core/model/settings.ts';
import { framesOf } from '../../src/features/demo/wire.ts';

const model = 'claude-sonnet-5-6';
const request = { model, max_tokens: 100, messages: [{ role: 'user', content: 'word '.repeat(800) }] };
const framesWith = (usage) =>
  framesOf({ model, content: [{ type: 'text', text: 'word '.repeat(80) }], stop_reason: 'end_turn', usage });

let respond;
const server = createServer((_, response) => respond(response.writeHead(200, { 'content-type': 'text/event-stream' })));
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => {
  server.closeAllConnections();
  server.close();
});

function ask(responder, settings = {}) {
  respond = responder;
  const client = new Anthropic({ baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: 'test', maxRetries: 0 });
  return createModels(ModelSettings.parse(settings), anthropicProvider({ client })).call(request);
}

/** Opens a reply, and then sends one frame again and again. */
const repeating = (frame) => (response) => {
  response.write(framesWith({ input_tokens: 1000 }).slice(0, 2).join(''));
  const timer = setInterval(() => response.write(frame), 2);
  response.on('close', () => clearInterval(timer));
};

test.each([-5000, undefined, null, '12', {}, 1.5, 1e308])('a count of %p is estimated, not booked', async (count) => {
  const reported = { input_tokens: count, output_tokens: count, cache_read_input_tokens: count };
  const { fault, usage } = await ask((response) => response.end(framesWith(reported).join('')));
  expect(fault).toBeUndefined();
  expect(usage).toMatchObject({ outputTokens: 100, cacheReadTokens: 0, estimated: true });
  expect(usage.inputTokens / 1000).toBeCloseTo(1, 1);
  expect(usage.usd).toBeCloseTo(0.003, 3);
});

test('true counts are booked as they are', async () => {
  const reported = { input_tokens: 0, output_tokens: 7, cache_read_input_tokens: null };
  const { usage } = await ask((response) => response.end(framesWith(reported).join('')));
  expect([usage.inputTokens, usage.outputTokens, usage.estimated]).toEqual([0, 7, undefined]);
});

const sse = (...events) => events.map((data) => `event: ${/"type":"(\w+)"/.exec(data)[1]}\ndata: ${data}\n\n`).join('');
const [opening, ...closing] = [
  '{"type":"message_start","message":{"content":[]}}',
  '{"type":"message_delta","delta":{"stop_reason":"tool_use"}}',
  '{"type":"message_stop"}',
];
const use = (index, input) =>
  `{"type":"content_block_start","index":${index},"content_block":{"type":"tool_use","input":${input}}}`;
const more = (index, partial_json) =>
  JSON.stringify({ type: 'content_block_delta', index, delta: { type: 'input_json_delta', partial_json } });

test('inputs are read as they were written, whole or in parts, from a stream with no usage at all', async () => {
  const id = 1834729104857293017n;
  const calls = [use(0, `{"id":${id}}`), more(0, ''), use(1, '{}'), use(2, '{}')];
  const parts = [more(1, '{"id":18347291'), more(2, '{"path":"a'), more(1, '04857293017}')];
  const { content, usage } = await ask((response) => response.end(sse(opening, ...calls, ...parts, ...closing)));
  expect(content.map(({ input }) => input)).toEqual([{ id }, { id }, '{"path":"a']);
  expect(usage.estimated).toBe(true);
  expect(usage.outputTokens).toBeGreaterThan(30);
});

test.each([
  ['an early end', closing[0], 'passing'],
  ['an overload', '{"type":"error","error":{"type":"overloaded_error"}}', 'passing'],
  ['a billing error', '{"type":"error","error":{"type":"billing_error"}}', 'lasting'],
])('a stream with %s is no reply, and is booked', async (_, last, kind) => {
  const { fault, usage } = await ask((response) => response.end(sse(opening, use(0, '{}'), last)));
  expect(fault.kind).toBe(kind);
  expect(usage.usd).toBeGreaterThan(0);
});

test('a stream that only pings for ever is cut', async () => {
  const { fault } = await ask(repeating('event: ping\ndata: {"type":"ping"}\n\n'), { callSeconds: 0.2 });
  expect(fault).toMatchObject({ kind: 'passing', message: expect.stringContaining('did not end') });
});

test('a stream that writes for ever is cut, and its words are booked', async () => {
  const { fault, usage } = await ask(repeating(framesWith({})[2]));
  expect(fault).toMatchObject({ kind: 'passing', message: expect.stringContaining('max_tokens') });
  expect(usage.outputTokens).toBeGreaterThan(1000);
});

test.each([
  ['end_turn', '{"passed":true}'],
  ['max_tokens', ''],
  ['refusal', ''],
  ['model_context_window_exceeded', ''],
])('a verdict that stops with %s reads as %p', (stopReason, text) => {
  expect(finishedText({ content: [{ type: 'text', text: '{"passed":true}' }], stopReason })).toBe(text);
});
