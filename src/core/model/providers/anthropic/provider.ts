import { type Anthropic, APIConnectionError, APIError } from '@anthropic-ai/sdk';
import { LRUCache } from 'lru-cache';
import { causeOf } from '../../../network/request.ts';
import type { ModelProfile, ModelProvider } from '../provider.ts';
import type { ModelApi } from './client.ts';
import { classify } from './faults.ts';
import { streamingCall } from './stream.ts';

const HINT =
  'Give the server credentials, or ANTHROPIC_BASE_URL for a local model, and restart. The demo agent needs neither.';

/** For a server with no Models API. */
function assumedProfile(model: string): ModelProfile {
  if (/claude-[a-z]+-([5-9]|\d\d)/.test(model)) return { window: 1_000_000, maxTokens: 128_000, thinking: true };
  return { window: 200_000, maxTokens: 32_000, thinking: /claude-[a-z]+-4-[6-9]/.test(model) };
}

/** Anthropic's API, or any server that speaks it. */
export function anthropicProvider({ client, missing, hasOwnUrl }: ModelApi): ModelProvider {
  const listings = new LRUCache<string, Partial<Anthropic.ModelInfo>>({
    max: 100,
    ttl: 600_000,
    allowStale: true,
    fetchMethod: (model) => client.models.retrieve(model, {}, { timeout: 3000 }).catch(() => ({})),
  });

  return {
    unreachable: missing ? { why: missing, hint: HINT } : undefined,
    call: streamingCall(client),

    async profile(model) {
      const [assumed, listed] = [assumedProfile(model), await listings.fetch(model)];
      return {
        window: listed?.max_input_tokens || assumed.window,
        maxTokens: listed?.max_tokens || assumed.maxTokens,
        thinking: listed?.capabilities?.thinking?.types?.adaptive?.supported ?? assumed.thinking,
      };
    },

    async diagnose(models) {
      try {
        const options = { timeout: 10_000 };
        if (models.length === 0) await client.models.list({}, options);
        await Promise.all(models.map((model) => client.models.retrieve(model, {}, options)));
        return undefined;
      } catch (error) {
        const detail =
          error instanceof APIConnectionError
            ? `${client.baseURL} cannot be reached: ${causeOf(error)}`
            : classify(error).message;
        const code = error instanceof APIError ? error.status : undefined;
        if (code === 404) {
          const mend = 'Check `models` in dogged.yaml. For a server with no Models API, set `modelInfo` there.';
          return { status: hasOwnUrl ? 'warning' : 'fault', detail, mend };
        }
        const mend =
          code === 401 || code === 403
            ? 'Set a valid ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, or sign in again to the profile.'
            : 'Check the network, and the proxy and ANTHROPIC_BASE_URL if they are set.';
        return { status: 'fault', detail, mend };
      }
    },
  };
}
