// A scripted Messages API on loopback. Each reply names its step, so a retry, a fork or a rewind finds its place.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import { framesOf } from '../../src/features/demo/wire.ts';
import { blocksIn, checkRequest, Refused } from './api-rules.ts';

export const call = (name, input = {}) => ({ calls: [{ name, input }] });
export const callTool = (name, input = {}) => call('call_tool', { name, input });
export const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
export const complete = (summary = 'Done.', outcome = 'achieved', more = {}) =>
  call('complete', { outcome, summary, ...more });
export const apiError = (status, type, message = type, headers = {}) => ({ status, headers, error: { type, message } });

/** A promise that the test resolves, for a reply's `hold`. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { opened, open };
}

const wordsIn = (content) =>
  blocksIn(content)
    .map((block) => block.text ?? '')
    .join('\n');
const shortId = () => randomUUID().slice(-12);

/**
 * A script is a list of steps, or one function for all of them. A step is a reply, or a function from the request to
 * one. A reply is `{ text, calls, stop, usage, hold, drop }` or an `apiError`. `hold` keeps the stream open after the
 * text until it resolves, and `drop` cuts the connection there. `aside` answers requests that are not turns, such as
 * summaries and verdicts, with text or a reply.
 */
export async function startModel({ window = 1_000_000 } = {}) {
  const scripts = new Map();
  const model = {
    url: '',
    /** What the real API would have refused. */
    refusals: [] as string[],
    asides: [] as object[],
    aside: (_body): unknown => 'A summary.',
    script(steps, words = 'Do the task.') {
      const script = { goal: `${words} (script ${shortId()})`, steps, requests: [] };
      scripts.set(script.goal, script);
      return script;
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };

  async function replyTo(body, raw, response) {
    const opening = blocksIn(body.messages[0].content);
    const script =
      body.tools && opening.map(({ text }) => scripts.get(text) ?? scripts.get(text?.split('\n')[0])).find(Boolean);
    const lastStep = (text) => Number([...text.matchAll(/\(step (\d+)\)/g)].at(-1)?.[1] ?? -1);
    if (!script) {
      model.asides.push(body);
      const answer = await model.aside(body);
      const reached = lastStep(wordsIn(opening));
      const mark = reached >= 0 && !body.output_config?.format ? ` (step ${reached})` : '';
      return typeof answer === 'string' ? { text: answer + mark } : answer;
    }
    const step = lastStep(wordsIn(body.messages.at(-2)?.content ?? opening.slice(1))) + 1;
    const news = blocksIn(body.messages.at(-1).content);
    const results = news
      .filter(({ type }) => type === 'tool_result')
      .map((block) => ({ ...block, text: wordsIn(block.content) }));
    const attempt = script.requests.filter((earlier) => earlier.step === step).length + 1;
    const heard = [...results.map(({ text }) => text), wordsIn(news)].join('\n');
    const request = { step, attempt, body, raw, results, heard, at: Date.now(), closed: once(response, 'close') };
    script.requests.push(request);
    const planned = Array.isArray(script.steps)
      ? (script.steps[step] ?? complete('The script ran out.', 'blocked'))
      : script.steps;
    const reply = typeof planned === 'function' ? await planned(request) : planned;
    return { ...reply, text: `${reply.text ?? 'On it.'} (step ${step})` };
  }

  async function answer(request, response) {
    const send = (status, payload, headers = {}) =>
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(payload));
    const refuse = ({ status, error, headers }) => send(status, { type: 'error', error }, headers);
    if (request.method === 'GET') return send(200, { type: 'model', max_input_tokens: window, max_tokens: 128_000 });

    const raw = await textOf(request);
    const body = JSON.parse(raw);
    const tokens = Math.ceil(raw.length / 4);
    if (tokens > window) return refuse(apiError(400, 'invalid_request_error', `prompt is too long: ${tokens} tokens`));
    let signature;
    try {
      signature = checkRequest(body);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      model.refusals.push(error.message);
      return refuse(apiError(400, 'invalid_request_error', error.message));
    }

    const reply = await replyTo(body, raw, response);
    if (reply.error) return refuse(reply);
    const { text, calls = [], stop, usage, hold, drop } = reply;
    const content = reply.content ?? [
      { type: 'thinking', thinking: 'Let me see.', signature },
      { type: 'text', text },
      ...calls.map((use) => ({ type: 'tool_use', id: `toolu_${shortId()}`, ...use })),
    ];
    const stop_reason = stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const frame of framesOf({
      model: body.model,
      content,
      stop_reason,
      usage: { input_tokens: tokens, output_tokens: 20, ...usage },
    })) {
      await new Promise((resolve) => response.write(frame, resolve));
      if (!frame.includes('"text_delta"')) continue;
      await hold;
      if (drop) return response.destroy();
    }
    response.end();
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error) => {
      if (request.complete) model.refusals.push(error.stack);
      response.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}
