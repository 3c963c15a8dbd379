import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { z } from 'zod';
import { asModelReply, replyFor, SCRIPTED_MODEL } from '../../core/model/providers/scripted.ts';
import type { Block } from '../../core/run/events.ts';
import { messageOf, validate } from '../../core/run/problem.ts';
import { ScriptedReply } from '../../core/run/script.ts';
import { framesOf } from './wire.ts';

export type Reply = z.input<typeof ScriptedReply>;

/** The body of a request to the Messages API. One without `tools` is a summary or a verdict, not a turn. */
export interface ScriptedRequest {
  model: string;
  system?: string | Block[];
  tools?: { name: string }[];
  messages: { role: 'user' | 'assistant'; content: string | Block[] }[];
}

/** One reply for each turn of every run, or a function from any request, and its turn from 1, to the reply. */
export type Script = Reply[] | ((request: ScriptedRequest, turn: number) => Reply | Promise<Reply>);

export interface ScriptedModel {
  /** For ANTHROPIC_BASE_URL. */
  url: string;
  /** Every request so far. */
  requests: ScriptedRequest[];
  close(): Promise<void>;
}

async function answer(script: Script, request: ScriptedRequest): Promise<ScriptedReply> {
  const { messages, tools } = request;
  const turns = messages.filter(({ role }) => role === 'assistant').length;
  const news = messages.at(-1)?.content;
  const wentWrong = Array.isArray(news) && news.some(({ is_error }) => is_error);
  if (Array.isArray(script) && !tools) return { text: 'Nothing to add.' };
  const planned = Array.isArray(script) ? script[turns] : await script(request, turns + 1);
  return replyFor(planned && validate(ScriptedReply, planned), wentWrong);
}

/** Serves a script as the Messages API on loopback, so that a test can run real agents with no key. */
export async function startScriptedModel(script: Script): Promise<ScriptedModel> {
  const requests: ScriptedRequest[] = [];

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (incoming.method !== 'POST') return void response.writeHead(404).end();
    try {
      const request = (await json(incoming)) as ScriptedRequest;
      requests.push(request);
      const { content, stopReason } = asModelReply(await answer(script, request));
      const usage = { input_tokens: 0, output_tokens: 0 };
      const frames = framesOf({ model: SCRIPTED_MODEL, content, stop_reason: stopReason, usage });
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(frames.join(''));
    } catch (cause) {
      // A 400 is not retried, so a mistake in the script fails the run at once.
      const error = { type: 'invalid_request_error', message: `The script failed: ${messageOf(cause)}` };
      response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ type: 'error', error }));
    }
  }

  const server = createServer(serve).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
