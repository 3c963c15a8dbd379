import { z } from 'zod';
import { ModelSettings } from './model/settings.ts';
import { PublicUrl } from './network/public-url.ts';
import { GuardSettings } from './run/guard-settings.ts';
import { ToolRules } from './tools/catalog.ts';

/** The core's keys in dogged.yaml. */
export const CoreSettings = z.object({
  ...ModelSettings.shape,
  publicUrl: PublicUrl.optional(),
  tools: ToolRules,
  guards: GuardSettings.prefault({}),
  /** The most model calls and tool calls that one worker runs at once. Most only wait, so a slot is cheap. */
  concurrency: z.int().min(1).max(100_000).default(1000),
  /** How long a stop waits for effects under way. The default fits the ten minutes that Compose gives a worker. */
  shutdownSeconds: z.number().min(0).max(86_400).default(540),
  /** Whether Temporal's history quotes goals, arguments and errors. `auto`: only unscoped runs on the embedded server. */
  temporalLabels: z.enum(['auto', 'full', 'plain']).default('auto'),
});
export type Settings = z.output<typeof CoreSettings>;

/** A feature's own keys in dogged.yaml, which have been checked against this same `shape`. */
export function settingsOf<Shape extends z.ZodRawShape>(
  { settings }: { settings: Settings },
  _shape: Shape,
): z.output<z.ZodObject<Shape>> {
  return settings as unknown as z.output<z.ZodObject<Shape>>;
}
