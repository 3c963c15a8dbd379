import { z } from 'zod';

const price = z.number().nonnegative();

/** USD for a million tokens. */
export const Prices = z.strictObject({
  input: price,
  output: price,
  cacheRead: price.optional(),
  cacheWrite: price.optional(),
});
export type Prices = z.infer<typeof Prices>;

export const ModelSettings = z.object({
  models: z
    .strictObject({
      fast: z.string().min(1).default('claude-haiku-5-5'),
      balanced: z.string().min(1).default('claude-sonnet-5-6'),
      powerful: z.string().min(1).default('claude-opus-5-6'),
    })
    .prefault({}),
  /** By model id: what the Models API does not say, or says wrongly. */
  modelInfo: z
    .record(
      z.string(),
      z.strictObject({
        window: z.int().min(1000).optional(),
        maxTokens: z.int().positive().optional(),
        thinking: z.boolean().optional(),
        prices: Prices.optional(),
      }),
    )
    .default({}),
  /** Tokens at which the context is compacted, where four fifths of the window would be more. */
  compactAt: z.int().min(1000).default(300_000),
  /** How long one model call may take. A stream that goes on for longer is cut, and counts as an outage. */
  callSeconds: z.number().positive().max(86_400).default(3600),
  /** How long a model call is retried through rate limits and outages before the run fails. */
  retrySeconds: z.number().positive().default(3600),
});
export type ModelSettings = z.infer<typeof ModelSettings>;
