import { sum } from '../../core/run/sum.ts';
import { CaseKind } from './case.ts';
import { measure, passRate } from './estimates.ts';
import type { CaseScore, EvaluationPlan, EvaluationReport, TrialResult } from './evaluation.ts';

const TARGET_MIX: Record<CaseKind, number> = { golden: 0.6, trap: 0.2, vague: 0.2 };

export function trialCount({ cases, repeats }: EvaluationPlan): number {
  return cases.length * repeats;
}

/** Every case is run once before any is run again, so a budget that runs out has seen as many as it could. */
export function caseOfTrial({ cases }: EvaluationPlan, position: number): number {
  return position % cases.length;
}

export function scoreCases(plan: EvaluationPlan, results: Map<number, TrialResult>): EvaluationReport['cases'] {
  return plan.cases.map(({ name, kind, hash }, index) => {
    const rounds = Array.from({ length: plan.repeats }, (_, round) => results.get(round * plan.cases.length + index));
    const trials = rounds.filter((trial) => trial !== undefined);
    const finished = trials.filter(({ verdict }) => verdict !== 'unfinished');
    const passed = finished.filter(({ verdict }) => verdict === 'passed').length;
    const of = (field: keyof TrialResult & keyof CaseScore) => measure(finished.map((trial) => trial[field]));
    return {
      name,
      kind,
      hash,
      finished: finished.length,
      passed,
      usd: of('usd'),
      warmUsd: of('warmUsd'),
      turns: of('turns'),
      seconds: of('seconds'),
      wastedCalls: of('wastedCalls'),
      passRate: passRate(passed, finished.length),
      trials,
    };
  });
}

export function mixOf(cases: EvaluationReport['cases']): EvaluationReport['mix'] {
  return CaseKind.options.map((kind) => {
    const ofKind = cases.filter((each) => each.kind === kind);
    const rate = passRate(sum(ofKind.map(({ passed }) => passed)), sum(ofKind.map(({ finished }) => finished)));
    const share = ofKind.length / cases.length;
    return { kind, cases: ofKind.length, share, target: TARGET_MIX[kind], passRate: rate };
  });
}
