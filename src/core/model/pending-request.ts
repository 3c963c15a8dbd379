import type { PendingRequest } from '../run/events.ts';
import { ASSUMED_OUTPUT_TOKENS } from '../run/step-claims.ts';
import type { Models } from './models.ts';
import type { ModelRequest } from './providers/provider.ts';

const BYTES_PER_TOKEN = 3;

export type PromptSize = Pick<PendingRequest, 'cachedTokens' | 'newTokens'>;

export function uncachedPrompt(bytes: number): PromptSize {
  return { cachedTokens: 0, newTokens: Math.ceil(bytes / BYTES_PER_TOKEN) };
}

/** What a request is likely to cost, and the most that it can. */
export function pendingRequest(
  models: Models,
  { model, max_tokens }: ModelRequest,
  prompt: PromptSize,
): PendingRequest {
  const input = { cache_read_input_tokens: prompt.cachedTokens, cache_creation_input_tokens: prompt.newTokens };
  const usdWith = (output_tokens: number): number =>
    Number(models.price(model, { ...input, output_tokens }).usd.toFixed(6));
  return { model, ...prompt, usd: usdWith(ASSUMED_OUTPUT_TOKENS), mostUsd: usdWith(max_tokens) };
}
