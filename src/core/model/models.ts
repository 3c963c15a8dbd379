import { stringifyJson } from '../run/json.ts';
import { Problem } from '../run/problem.ts';
import type { Usage } from '../run/usage.ts';
import { createPaces } from './pace.ts';
import { usageOf } from './prices.ts';
import type {
  CallOptions,
  Fault,
  ModelProfile,
  ModelProvider,
  ModelRequest,
  Reply,
  TokenCounts,
} from './providers/provider.ts';
import { SCRIPTED_MODEL, scriptedProvider } from './providers/scripted.ts';
import type { ModelSettings } from './settings.ts';
import { countsToBook } from './token-counts.ts';

export type Answered = Reply & { usage: Usage };

/** A call that broke off still has usage: what the API had counted by then. */
export type Answer = Answered | { usage: Usage; fault: Fault };

const FREE = { prices: { input: 0, output: 0 } };
/** No real reply comes near this on average. */
const MOST_CHARACTERS_PER_TOKEN = 50;

export type Models = ReturnType<typeof createModels>;

/** What holds for every provider: the operator's settings, prices, pacing, and bounds on a reply. */
export function createModels(settings: ModelSettings, provider: ModelProvider) {
  /** Throws a 503 that names the missing variable where no model can be reached. */
  function assertReachable(): void {
    if (!provider.unreachable) return;
    const { why, hint } = provider.unreachable;
    throw new Problem('no_model', `No model can be reached, because ${why}.`, { status: 503, hint });
  }

  function providerFor(isScripted: boolean): ModelProvider {
    if (isScripted) return scriptedProvider;
    assertReachable();
    return provider;
  }

  const infoOf = (model: string): ModelSettings['modelInfo'][string] | undefined =>
    model === SCRIPTED_MODEL ? FREE : settings.modelInfo[model];
  /** What these tokens cost. */
  const price = (model: string, counted: TokenCounts | undefined, ms = 0): Usage =>
    usageOf(model, counted, ms, infoOf(model)?.prices);

  return {
    settings,
    price,
    assertReachable,
    paceOf: createPaces(),
    /** The id that a tier stands for. Anything else is taken as an id. */
    resolve: (model: string): string => new Map(Object.entries(settings.models)).get(model) ?? model,

    async profile(model: string): Promise<ModelProfile> {
      const { prices: _, ...own } = infoOf(model) ?? {};
      return { ...(await providerFor(model === SCRIPTED_MODEL).profile(model)), ...own };
    },

    async call(request: ModelRequest, options: CallOptions = {}): Promise<Answer> {
      const chosen = providerFor(options.scripted !== undefined);
      const began = performance.now();
      // A provider times out a silent stream, but not one that keeps sending for ever.
      const cutOff = new AbortController();
      const { callSeconds } = settings;
      const timer = setTimeout(
        () => cutOff.abort(`The reply did not end within ${callSeconds} s.`),
        callSeconds * 1000,
      );
      let receivedCharacters = 0;
      function onReceived(characters: number): void {
        receivedCharacters += characters;
        if (receivedCharacters > request.max_tokens * MOST_CHARACTERS_PER_TOKEN)
          cutOff.abort('The reply ran past max_tokens.');
      }
      const signal = options.signal ? AbortSignal.any([options.signal, cutOff.signal]) : cutOff.signal;
      const { reported, ...outcome } = await chosen
        .call(request, { ...options, signal, onReceived })
        .finally(() => clearTimeout(timer));

      const sent = (): string => options.body?.toString() ?? stringifyJson(request);
      const booked =
        reported && countsToBook(reported.counts, { sent, receivedCharacters, finished: reported.finished });
      const priced = price(request.model, booked?.counts, performance.now() - began);
      const usage: Usage = booked?.estimated ? { ...priced, estimated: true } : priced;
      if (!outcome.fault || !cutOff.signal.aborted) return { ...outcome, usage };
      return { usage, fault: { kind: 'passing', rateLimit: false, message: cutOff.signal.reason } };
    },
  };
}
