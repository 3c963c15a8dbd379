import type { CanaryDraw } from '../../core/run/version.ts';
import type { Candidate } from './candidate.ts';
import type { Evaluation, TrialResult } from './evaluation.ts';

export type EvalTables = {
  candidates: {
    id: string;
    agent: string;
    status: Candidate['status'];
    reason: string | null;
    share: number;
    /** The agent's name while this candidate is its canary. Unique, so an agent has one canary at most. */
    canary_of: string | null;
    data: string;
  };
  canary_runs: {
    run_id: string;
    candidate_id: string;
    arm: CanaryDraw['arm'];
    share: number;
    failed: number;
    usd: number;
  };
  evaluations: { id: string; agent: string; status: Evaluation['status']; plan: string; gate: string | null };
  /** The cases as they were when the evaluation began. */
  evaluation_cases: { evaluation_id: string; position: number; data: string };
  /** `usd` grows while the trial runs. */
  trials: {
    evaluation_id: string;
    position: number;
    usd: number;
    verdict: TrialResult['verdict'] | null;
    result: string | null;
  };
  /** An accepted or dismissed proposal stays as `settled`, so that its run is not proposed again. */
  proposed_cases: { run_id: string; status: 'open' | 'settled'; data: string };
};
