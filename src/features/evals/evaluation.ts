import { z } from 'zod';
import { CaseKind } from './case.ts';

export const TrialResult = z.object({
  verdict: z.enum(['passed', 'failed', 'unfinished']).describe('unfinished: the budget or the model API gave out.'),
  reasons: z.array(z.string()).describe('Why it did not pass.'),
  runId: z.string().nullable(),
  usd: z.number().describe("The agent's cost, without the judge's."),
  warmUsd: z.number().describe('The same, had the prompt been in the cache from the start. The gate goes by this.'),
  turns: z.number(),
  seconds: z.number(),
  wastedCalls: z.number(),
});
export type TrialResult = z.infer<typeof TrialResult>;

export const Measure = z.object({ mean: z.number().min(0), sd: z.number().min(0) });
export type Measure = z.infer<typeof Measure>;

/** All that the gate needs of one case. Measures are per finished trial. */
export const CaseScore = z.object({
  name: z.string(),
  kind: CaseKind,
  hash: z.string().describe('Changes when the case does.'),
  finished: z.int().min(0),
  passed: z.int().min(0),
  usd: Measure,
  warmUsd: Measure,
  turns: Measure,
  seconds: Measure,
  wastedCalls: Measure,
});
export type CaseScore = z.infer<typeof CaseScore>;

/** evals/AGENT/baseline.json. */
export const Baseline = z.object({
  evaluationId: z.string(),
  version: z.string(),
  model: z.string(),
  cases: z.array(CaseScore.extend({ finished: z.int().positive() })),
});
export type Baseline = z.infer<typeof Baseline>;

const MetricName = z.enum(['passRate', 'usd', 'wastedCalls']);
const Metric = z.object({ name: MetricName, baseline: z.number(), current: z.number(), worse: z.boolean() });

export const Gate = z.object({
  passed: z.boolean(),
  failures: z.array(z.string()),
  notes: z.array(z.string()),
  baselineVersion: z.string().nullable(),
  metrics: z.array(Metric),
});
export type Gate = z.infer<typeof Gate>;

export const PassRate = z
  .object({ rate: z.number(), low: z.number(), high: z.number() })
  .describe('With its 95% Wilson interval.');
export type PassRate = z.infer<typeof PassRate>;

export const Evaluation = z.object({
  id: z.string(),
  agent: z.string(),
  version: z.string(),
  model: z.string(),
  candidateId: z.string().nullable(),
  user: z.string(),
  status: z.enum(['running', 'completed', 'cancelled']),
  repeats: z.number(),
  budget: z.number().describe('In USD.'),
  usd: z.number().describe('Spent so far, judges included.'),
  progress: z.object({ done: z.number(), total: z.number() }).describe('In trials.'),
  passRate: PassRate.nullable(),
  gate: Gate.nullable().describe('Set once the evaluation has ended.'),
  createdAt: z.string(),
});
export type Evaluation = z.infer<typeof Evaluation>;

/** All that is fixed when an evaluation begins. */
export interface EvaluationPlan extends Omit<Evaluation, 'status' | 'usd' | 'progress' | 'passRate' | 'gate'> {
  /** The text of the agent's file. */
  source: string;
  judge: string;
  /** Whether some of the agent's cases were left out. */
  partial: boolean;
  baseline: Baseline | null;
  cases: (Pick<CaseScore, 'name' | 'kind' | 'hash'> & { scripted: boolean })[];
}

const KindShare = z.object({ kind: CaseKind, cases: z.number(), share: z.number(), target: z.number() });

export const EvaluationReport = Evaluation.extend({
  mix: z.array(KindShare.extend({ passRate: PassRate.nullable() })),
  cases: z.array(CaseScore.extend({ passRate: PassRate.nullable(), trials: z.array(TrialResult) })),
});
export type EvaluationReport = z.infer<typeof EvaluationReport>;

export const ProposedCase = z.object({
  runId: z.string(),
  agent: z.string(),
  scope: z.string().nullable(),
  goal: z.string().describe('Its first words.'),
  reason: z.enum(['failed', 'rated_bad', 'guard']),
  detail: z.string(),
  createdAt: z.string(),
});
export type ProposedCase = z.infer<typeof ProposedCase>;
