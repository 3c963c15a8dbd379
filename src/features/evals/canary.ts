import { z } from 'zod';
import { sum } from '../../core/run/sum.ts';
import type { CanaryDraw } from '../../core/run/version.ts';
import { mean, passRate } from './estimates.ts';
import { PassRate } from './evaluation.ts';

/** The finished runs of one canary arm that were assigned at one traffic share. */
export interface Tally extends Pick<CanaryDraw, 'arm' | 'share'> {
  runs: number;
  failed: number;
  usd: number;
}

const Arm = z.object({ runs: z.number(), failed: z.number(), successRate: PassRate.nullable(), usdPerRun: z.number() });

export const Comparison = z.object({
  current: Arm,
  candidate: Arm,
  evidence: z.number().describe('How much better "it fails more often" explains the failures than "it does not".'),
});
export type Comparison = z.infer<typeof Comparison>;

/** A candidate that is no worse reaches this likelihood ratio with a probability of at most 1 in this many. */
const CLEAR_EVIDENCE = 20;

/** The alternative hypotheses: how many times as often a worse candidate fails. */
const FAILURE_RATIOS = [2, 4, 16];

/** Keeps the evidence a finite number, which JSON can hold. */
const MOST_LOG_EVIDENCE = 20;

/**
 * Runs are assigned at random, so if the candidate is no worse, a failure lands in its arm with a probability of at
 * most its share. This is the likelihood ratio against that. Unlike a p-value, it may be checked after every run.
 */
function evidenceOfWorse(tallies: Tally[]): number {
  const ratioFor = (times: number): number => {
    const logs = tallies.map(({ arm, share, failed }) => {
      const perFailure = (arm === 'candidate' ? times : 1) / (times * share + 1 - share);
      return failed * Math.log(perFailure);
    });
    return Math.exp(Math.min(sum(logs), MOST_LOG_EVIDENCE));
  };
  return mean(FAILURE_RATIOS.map(ratioFor));
}

export function compareArms(tallies: Tally[]): Comparison {
  const side = (arm: Tally['arm']): Comparison['current'] => {
    const total = (field: 'runs' | 'failed' | 'usd'): number =>
      sum(tallies.filter((tally) => tally.arm === arm).map((tally) => tally[field]));
    const [runs, failed] = [total('runs'), total('failed')];
    return { runs, failed, successRate: passRate(runs - failed, runs), usdPerRun: total('usd') / (runs || 1) };
  };
  return { current: side('current'), candidate: side('candidate'), evidence: evidenceOfWorse(tallies) };
}

export function isClearlyWorse({ candidate, evidence }: Comparison, leastRuns: number): boolean {
  return candidate.runs >= leastRuns && evidence >= CLEAR_EVIDENCE;
}
