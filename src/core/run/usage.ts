import { z } from 'zod';
import { count } from './text.ts';

export const Usage = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cacheReadTokens: z.number(),
  cacheWriteTokens: z.number(),
  usd: z.number(),
  estimated: z
    .boolean()
    .optional()
    .describe(
      'A model had no known price, so the highest known one was used, or a call gave no full count of its tokens.',
    ),
  ms: z.number().describe('Working time: model calls and tool calls, without waits.'),
});
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  usd: 0,
  ms: 0,
};

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    usd: a.usd + b.usd,
    ms: a.ms + b.ms,
    ...((a.estimated || b.estimated) && { estimated: true }),
  };
}

export function promptTokens(usage: Usage): number {
  return usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
}

/** What one run has spent, or several together. */
export interface Spent {
  turns: number;
  usage: Usage;
}

export function describeCost({ turns, usage }: Spent): string {
  return `${count(turns, 'turn')}, ${usage.estimated ? 'about ' : ''}${usage.usd.toFixed(4)} USD`;
}
