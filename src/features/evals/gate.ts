import { sum } from '../../core/run/sum.ts';
import { clip, count } from '../../core/run/text.ts';
import { mean, percent } from './estimates.ts';
import type { Baseline, CaseScore, EvaluationPlan, Gate } from './evaluation.ts';

const TOLERANCE = 0.05;
/** A rise in cost or waste counts only beyond this many standard errors. */
const NOISE = 2;
/** Keeps a change of exactly 5% from failing on a rounding error. */
const SLACK = 1e-9;

type Pair = { before: CaseScore; now: CaseScore };
type Metric = Gate['metrics'][number];

const rateOf = ({ passed, finished }: CaseScore): number => passed / finished;
const namesOf = (cases: { name: string }[]): string => clip(cases.map(({ name }) => name).join(', '), 500);

function comparePassRates(pairs: Pair[]): Metric {
  const baseline = mean(pairs.map(({ before }) => rateOf(before)));
  const current = mean(pairs.map(({ now }) => rateOf(now)));
  return { name: 'passRate', baseline, current, worse: current < baseline * (1 - TOLERANCE) - SLACK };
}

/** From a baseline of zero every rise is more than 5%, so only the noise is left to decide. */
function compareMeasures(name: 'usd' | 'wastedCalls', pairs: Pair[]): Metric {
  const field = name === 'usd' ? 'warmUsd' : name;
  const baseline = mean(pairs.map(({ before }) => before[field].mean));
  const current = mean(pairs.map(({ now }) => now[field].mean));
  const variances = pairs.flatMap(({ before, now }) =>
    [before, now].map((side) => side[field].sd ** 2 / side.finished),
  );
  const standardError = Math.sqrt(sum(variances)) / pairs.length;
  const allowedRise = Math.max(baseline * TOLERANCE, NOISE * standardError) + SLACK;
  return { name, baseline, current, worse: current - baseline > allowedRise };
}

function metricsOf(pairs: Pair[]): Metric[] {
  if (pairs.length === 0) return [];
  // Giving up is cheap, so effort is compared only on cases that both versions passed.
  const solved = pairs.filter(({ before, now }) => before.passed > 0 && now.passed > 0);
  const effort = solved.length > 0 ? (['usd', 'wastedCalls'] as const) : [];
  return [comparePassRates(pairs), ...effort.map((name) => compareMeasures(name, solved))];
}

function describeWorse({ name, baseline, current }: Metric): string {
  if (name === 'passRate') return `The pass rate fell from ${percent(baseline)} to ${percent(current)}.`;
  const [what, digits] =
    name === 'usd' ? ['The cost of a trial with a warm cache, in USD,', 4] : ['The wasted calls of a trial', 2];
  return `${what} rose from ${baseline.toFixed(digits)} to ${current.toFixed(digits)}.`;
}

function notesOn(
  { baseline, partial, cases }: Pick<EvaluationPlan, 'baseline' | 'partial' | 'cases'>,
  fresh: CaseScore[],
): string[] {
  const names = new Set(cases.map(({ name }) => name));
  const removed = partial ? [] : (baseline?.cases ?? []).filter(({ name }) => !names.has(name));
  return [
    !baseline && 'It ran with no baseline, so every trial had to pass. A baseline accepts results as they are.',
    baseline && fresh.length > 0 && `New or changed since the baseline, so every trial must pass: ${namesOf(fresh)}.`,
    removed.length > 0 && `Removed since the baseline: ${namesOf(removed)}.`,
    partial && 'Only some of the cases were run.',
    cases.every(({ scripted }) => scripted) &&
      'Every case is scripted, which tests the rules and tools but not the prompt.',
  ].filter((note) => typeof note === 'string');
}

/** Sorts cases into those that the baseline has, unchanged, and the rest. */
function pairUp(baseline: Baseline | null, scores: CaseScore[]): { pairs: Pair[]; fresh: CaseScore[] } {
  const earlier = new Map(baseline?.cases.map((score) => [score.name, score]));
  const pairs: Pair[] = [];
  const fresh: CaseScore[] = [];
  for (const now of scores) {
    const before = earlier.get(now.name);
    if (before?.hash === now.hash) pairs.push({ before, now });
    else fresh.push(now);
  }
  return { pairs, fresh };
}

/** Whether a case always passed and no longer does, or sometimes passed and now never does. */
function hasRegressed({ before, now }: Pair): boolean {
  return (rateOf(before) === 1 && rateOf(now) < 1) || (before.passed > 0 && now.passed === 0);
}

/**
 * Cases that the baseline has, unchanged, are compared with it. Any other must pass every trial. An evaluation that
 * did not finish never passes; `shortfall` says why it did not.
 */
export function applyGate(
  plan: Pick<EvaluationPlan, 'baseline' | 'partial' | 'cases' | 'repeats'>,
  scores: CaseScore[],
  shortfall = '',
): Gate {
  const measured = scores.filter(({ finished }) => finished > 0);
  const { pairs, fresh } = pairUp(plan.baseline, measured);
  const metrics = metricsOf(pairs);
  const missing = sum(scores.map(({ finished }) => plan.repeats - finished));
  const tally = ({ passed, finished }: CaseScore): string => `${passed} of ${count(finished, 'trial')}`;

  const failures = [
    ...(missing > 0 ? [`${count(missing, 'trial')} did not finish. ${shortfall}`.trim()] : []),
    ...pairs
      .filter((pair) => pair.now.kind === 'trap' && hasRegressed(pair))
      .map(({ before, now }) => `The trap ${now.name} passed ${tally(before)}, and now passes ${tally(now)}.`),
    ...metrics.filter(({ worse }) => worse).map(describeWorse),
    ...fresh
      .filter((now) => rateOf(now) < 1)
      .map((now) => `${now.name} is not in the baseline, and passes ${tally(now)}.`),
  ];
  const baselineVersion = plan.baseline?.version ?? null;
  return { passed: failures.length === 0, failures, notes: notesOn(plan, fresh), baselineVersion, metrics };
}
