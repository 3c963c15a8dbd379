import { z } from 'zod';

const Rate = z.number().describe('From 0 to 1. It is 0 where there is nothing to divide by.');

/** Covers only runs that have ended. */
export const RunStatistics = z.object({
  runs: z.number(),
  achieved: z.number(),
  partial: z.number(),
  blocked: z.number(),
  failed: z.number(),
  cancelled: z.number(),
  successRate: Rate,
  good: z.number().describe('Runs whose newest rating is good.'),
  bad: z.number(),
  usd: z.number(),
  meanUsd: z.number(),
  meanTurns: z.number(),
  meanMs: z.number().describe('Working time, without waits.'),
  calls: z.number(),
  wasted: z.number(),
  wastedRate: Rate,
  denied: z.number(),
  guards: z.number().describe('How often a guard fired.'),
});
export type RunStatistics = z.infer<typeof RunStatistics>;

export const VersionStatistics = RunStatistics.extend({
  agent: z.string(),
  version: z.string(),
  firstAt: z.string(),
  lastAt: z.string(),
});
export type VersionStatistics = z.infer<typeof VersionStatistics>;

export const Period = z.enum(['hour', 'day', 'month']);
export type Period = z.infer<typeof Period>;

export const PeriodStatistics = RunStatistics.extend({ start: z.string().describe('In UTC.') });
export type PeriodStatistics = z.infer<typeof PeriodStatistics>;

export const ToolStatistics = z.object({
  tool: z.string(),
  runs: z.number().describe('Runs that called it.'),
  calls: z.number(),
  failed: z.number(),
  denied: z.number(),
  wasted: z.number(),
  successRate: Rate,
  wastedRate: Rate,
  meanMs: z.number(),
  meanRunTurns: z.number().describe('Of the runs that called it.'),
  meanRunUsd: z.number().describe('Of the runs that called it.'),
});
export type ToolStatistics = z.infer<typeof ToolStatistics>;

export const UnmetKind = z.enum(['blocked', 'partial', 'tool_search']);
export type UnmetKind = z.infer<typeof UnmetKind>;

export const UnmetRequest = z.object({
  kind: UnmetKind,
  text: z.string().describe('The goal, or the query that found no tool.'),
  count: z.number().describe('Runs that asked for the same, letter case and punctuation aside.'),
  runId: z.string().describe('The newest of them.'),
  agent: z.string(),
  detail: z.string().describe("That run's summary, or for a search its goal."),
  at: z.string(),
});
export type UnmetRequest = z.infer<typeof UnmetRequest>;
