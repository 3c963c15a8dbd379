import type { Usage } from '../run/usage.ts';
import type { TokenCounts } from './providers/provider.ts';
import type { Prices } from './settings.ts';

const HIGHEST: Prices = { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 };

const LIST_PRICES: Record<string, (promptTokens: number) => Prices> = {
  'claude-haiku-5-5': (promptTokens) =>
    promptTokens > 100_000
      ? { input: 0.5, output: 2.5, cacheRead: 0.05, cacheWrite: 0.625 }
      : { input: 0.1, output: 0.5, cacheRead: 0.01, cacheWrite: 0.125 },
  'claude-sonnet-5-6': () => ({ input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 }),
  'claude-opus-5-6': () => ({ input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 }),
  'claude-fable-5-2': () => HIGHEST,
};

/** A model with no known price is charged at the highest known one, so that a cost limit still binds. */
export function usageOf(model: string, counted: TokenCounts | undefined, ms: number, own?: Prices): Usage {
  const inputTokens = counted?.input_tokens ?? 0;
  const outputTokens = counted?.output_tokens ?? 0;
  const cacheReadTokens = counted?.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = counted?.cache_creation_input_tokens ?? 0;
  const known = own ?? LIST_PRICES[model.replace(/-\d{8}$/, '')]?.(inputTokens + cacheReadTokens + cacheWriteTokens);
  const { input, output, cacheRead = input, cacheWrite = input } = known ?? HIGHEST;
  const usd =
    (inputTokens * input + outputTokens * output + cacheReadTokens * cacheRead + cacheWriteTokens * cacheWrite) / 1e6;
  const usage = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, usd, ms: Math.round(ms) };
  return known ? usage : { ...usage, estimated: true };
}
