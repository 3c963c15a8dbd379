import type Anthropic from '@anthropic-ai/sdk';
import { LRUCache } from 'lru-cache';
import type { Block, Delta } from '../run/events.ts';
import { stringifyJson } from '../run/json.ts';
import { Problem } from '../run/problem.ts';
import type { ScriptedReply } from '../run/script.ts';
import type { Usage } from '../run/usage.ts';
import type { ModelApi } from './client.ts';
import { classify, type Fault } from './faults.ts';
import { createPaces, type Pace } from './pace.ts';
import { usageOf } from './prices.ts';
import { SCRIPTED_MODEL, scriptedFetch } from './scripted.ts';
import type { ModelSettings } from './settings.ts';
import { countsToBook } from './token-counts.ts';
import { createToolInputs } from './tool-inputs.ts';

export interface ModelProfile {
  window: number;
  maxTokens: number;
  thinking: boolean;
}

export type ModelRequest = Anthropic.MessageStreamParams;

export interface Answered {
  usage: Usage;
  content: Block[];
  stopReason: string;
  stopDetail?: string;
  fault?: undefined;
}

/** A call that broke off still has usage: what the API had counted by then. */
export type Answer = Answered | { usage: Usage; fault: Fault };

export interface CallOptions {
  signal?: AbortSignal;
  onDelta?(kind: Delta['data']['kind'], text: string): void;
  /** The request, already encoded, in place of what the SDK would make of it. */
  body?: Buffer;
  /** Answers in place of the model. */
  scripted?: ScriptedReply;
}

export interface Models {
  settings: ModelSettings;
  /** The id that a tier stands for. Anything else is taken as an id. */
  resolve(model: string): string;
  /** Throws a 503 that names the missing variable where no model can be reached. */
  assertReachable(): void;
  profile(model: string): Promise<ModelProfile>;
  paceOf(model: string): Pace;
  /** What these tokens cost. */
  price(model: string, counted: Partial<Anthropic.Usage> | undefined, ms?: number): Usage;
  call(request: ModelRequest, options?: CallOptions): Promise<Answer>;
}

const FREE = { input: 0, output: 0 };
/** No real reply comes near this on average. */
const MOST_CHARACTERS_PER_TOKEN = 50;

function lengthOf(delta: Anthropic.RawContentBlockDelta): number {
  const { text, thinking, partial_json } = delta as { text?: string; thinking?: string; partial_json?: string };
  return (text ?? thinking ?? partial_json)?.length ?? 0;
}

/** For a server with no Models API. */
function assumedProfile(model: string): ModelProfile {
  if (/claude-[a-z]+-([5-9]|\d\d)/.test(model)) return { window: 1_000_000, maxTokens: 128_000, thinking: true };
  return { window: 200_000, maxTokens: 32_000, thinking: /claude-[a-z]+-4-[6-9]/.test(model) };
}

export function createModels(settings: ModelSettings, { client, missing }: ModelApi): Models {
  function assertReachable(): void {
    if (!missing) return;
    throw new Problem('no_model', `No model can be reached, because ${missing}.`, {
      status: 503,
      hint: 'Give the server credentials, or ANTHROPIC_BASE_URL for a local model, and restart. The demo agent needs neither.',
    });
  }

  const listings = new LRUCache<string, Partial<Anthropic.ModelInfo>>({
    max: 100,
    ttl: 600_000,
    allowStale: true,
    fetchMethod: (model) => client.models.retrieve(model, {}, { timeout: 3000 }).catch(() => ({})),
  });

  const price: Models['price'] = (model, counted, ms = 0) =>
    usageOf(model, counted, ms, model === SCRIPTED_MODEL ? FREE : settings.modelInfo[model]?.prices);

  return {
    settings,
    price,
    assertReachable,
    paceOf: createPaces(),
    resolve: (model) => new Map(Object.entries(settings.models)).get(model) ?? model,

    async profile(model) {
      const assumed = assumedProfile(model);
      if (model === SCRIPTED_MODEL) return assumed;
      assertReachable();
      const [own, listed] = [settings.modelInfo[model], await listings.fetch(model)];
      return {
        window: own?.window ?? (listed?.max_input_tokens || assumed.window),
        maxTokens: own?.maxTokens ?? (listed?.max_tokens || assumed.maxTokens),
        thinking: own?.thinking ?? listed?.capabilities?.thinking?.types?.adaptive?.supported ?? assumed.thinking,
      };
    },

    async call(request, { signal, onDelta, body, scripted } = {}) {
      if (!scripted) assertReachable();
      const began = performance.now();
      const { messages } = scripted ? client.withOptions({ apiKey: 'unused', fetch: scriptedFetch(scripted) }) : client;
      const stream = messages.stream(request, {
        signal,
        ...(body && { body, headers: { 'content-type': 'application/json' } }),
      });
      let reply: Anthropic.Message | undefined;
      let receivedCharacters = 0;
      let cause: Error | undefined;
      const cutOff = (why: string): void => {
        cause = new Error(why);
        stream.abort();
      };
      // The SDK gives up on a stream that falls silent, and not on one that goes on for ever.
      const { callSeconds } = settings;
      const timer = setTimeout(cutOff, callSeconds * 1000, `The reply did not end within ${callSeconds} s.`);
      const inputs = createToolInputs();
      stream.on('streamEvent', (event, snapshot) => {
        inputs.hear(event, snapshot);
        reply = snapshot;
        if (event.type !== 'content_block_delta') return;
        receivedCharacters += lengthOf(event.delta);
        if (receivedCharacters > request.max_tokens * MOST_CHARACTERS_PER_TOKEN)
          cutOff('The reply ran past max_tokens.');
        if (event.delta.type === 'text_delta') onDelta?.('text', event.delta.text);
        if (event.delta.type === 'thinking_delta') onDelta?.('thinking', event.delta.thinking);
      });
      const usage = (): Usage => {
        const sent = (): string => body?.toString() ?? stringifyJson(request);
        const booked = reply && countsToBook(reply.usage, { sent, receivedCharacters, finished: !!reply.stop_reason });
        const priced = price(request.model, booked?.counts, performance.now() - began);
        return booked?.estimated ? { ...priced, estimated: true } : priced;
      };
      try {
        const { content, stop_reason, stop_details } = await stream.finalMessage();
        const stopDetail = [stop_details?.category, stop_details?.explanation].filter(Boolean).join(': ');
        return { usage: usage(), content: inputs.fill(content), stopReason: String(stop_reason), stopDetail };
      } catch (error) {
        return { usage: usage(), fault: classify(cause ?? error) };
      } finally {
        clearTimeout(timer);
      }
    },
  };
}
