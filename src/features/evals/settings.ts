import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import { Share } from '../../core/run/version.ts';
import { settingsOf } from '../../core/settings.ts';

export const Repeats = z.int().min(1).max(50).describe('How often each case is run.');
export const Budget = z.number().positive().describe('The most to spend, in USD.');

export const EvalSettings = z.strictObject({
  repeats: Repeats.default(3),
  budget: Budget.default(5),
  concurrency: z.int().min(1).max(64).default(4).describe('Trials at once.'),
  judge: z.string().trim().min(1).default('balanced').describe('The tier or model that judges rubrics.'),
  canaryShare: Share.default(0.1),
  canaryRuns: z.int().positive().default(10).describe('A canary is not withdrawn before it has finished this many.'),
});
export type EvalSettings = z.infer<typeof EvalSettings>;

export const SETTINGS = { evals: EvalSettings.prefault({}) };

export const evalSettings = (core: Core): EvalSettings => settingsOf(core, SETTINGS).evals;
