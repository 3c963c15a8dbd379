import { z } from 'zod';

export const OperatingSettings = z.object({
  /** Model calls and tool calls that one worker has under way. Most of them only wait, so a slot is cheap. */
  concurrency: z.int().min(1).max(100_000).default(1000),
  /** How long a stop waits for effects under way. The default fits the ten minutes that Compose gives a worker. */
  shutdownSeconds: z.number().min(0).max(86_400).default(540),
  /** Runs that ended this long ago are deleted. By default, none ever is. */
  retentionDays: z.number().positive().max(36_500).optional(),
  /** Whether Temporal's history quotes goals, arguments and errors. `auto`: only unscoped runs on the embedded server. */
  temporalLabels: z.enum(['auto', 'full', 'plain']).default('auto'),
});
