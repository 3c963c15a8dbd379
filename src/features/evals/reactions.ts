import type { Store } from '../../core/journal/index.ts';
import type { Reaction } from '../../core/journal/outbox.ts';
import type { RunEvent } from '../../core/run/events.ts';
import { hasEnded, type StatusInfo } from '../../core/run/run.ts';
import { count, oneLine } from '../../core/run/text.ts';
import type { CanaryDraw } from '../../core/run/version.ts';
import { compareArms, isClearlyWorse } from './canary.ts';
import type { Candidate } from './candidate.ts';
import { candidateQueries } from './candidate-queries.ts';
import type { ProposedCase } from './evaluation.ts';
import { proposedCaseQueries } from './proposed-case-queries.ts';

function troubleIn({ type, data }: RunEvent): Pick<ProposedCase, 'reason' | 'detail'> | undefined {
  if (type === 'feedback.given' && data.rating === 'bad') return { reason: 'rated_bad', detail: data.comment ?? '' };
  if (type !== 'run.status') return undefined;
  if (data.status === 'failed') return { reason: 'failed', detail: data.error?.message ?? '' };
  return data.reason === 'guard' ? { reason: 'guard', detail: data.result?.summary ?? '' } : undefined;
}

/** Queues a run that went wrong. The case itself is made only when someone accepts it. */
export function proposeCases(store: Store): Reaction {
  const proposedCases = proposedCaseQueries(store);
  return {
    name: 'propose a case',
    wants: (event, { setup }) => !setup.trial && troubleIn(event) !== undefined,
    async react(event, { id, setup: { agent, scope, goal } }) {
      const trouble = troubleIn(event);
      if (!trouble) return;
      const about = { runId: id, agent: agent.name, scope, goal: oneLine(goal), createdAt: event.at };
      await proposedCases.propose({ ...about, reason: trouble.reason, detail: oneLine(trouble.detail, 1000) });
    },
  };
}

/** A run that a person paused or cancelled says nothing about its version. */
function isConclusive({ status, reason }: StatusInfo): boolean {
  return (hasEnded(status) && status !== 'cancelled') || reason === 'guard' || reason === 'limit';
}

/** Scores each run of a canary as it now stands, and withdraws a candidate that has become clearly worse. */
export function watchCanaries(store: Store, leastRuns: number): Reaction {
  const { runs, events, journal } = store;
  const candidates = candidateQueries(store);
  async function score(runId: string, draw: CanaryDraw): Promise<void> {
    const run = await runs.find(runId);
    const [feedback] = await events.page(runId, { types: ['feedback.given'], newestFirst: true, limit: 1 });
    const ratedBad = feedback?.data.rating === 'bad';
    if (!run || !(isConclusive(run) || ratedBad)) return;
    const achieved = run.status === 'completed' && run.result?.outcome === 'achieved';
    await candidates.score(runId, draw, { failed: ratedBad || !achieved, usd: run.treeUsage.usd });
  }

  async function raiseOnce(runId: string, text: string): Promise<void> {
    const code = 'canary_withdrawn';
    const earlier = await events.page(runId, { types: ['alert.raised'], newestFirst: true });
    if (!earlier.some(({ data }) => data.code === code))
      await journal.update(runId, (tx) => tx.emit('alert.raised', { code, text }));
  }

  async function withdrawIfWorse(candidate: Candidate, lastRunId: string): Promise<void> {
    const comparison = compareArms(await candidates.tallies(candidate.id));
    if (!isClearlyWorse(comparison, leastRuns)) return;
    const [own, usual] = [comparison.candidate, comparison.current].map(
      (arm) => `${arm.failed} of ${count(arm.runs, 'run')}`,
    );
    const reason = `It failed ${own}, and the current version ${usual}. The last was ${lastRunId}.`;
    await candidates.change(candidate, ['canary'], { status: 'withdrawn', reason, tippedBy: lastRunId });
  }

  return {
    name: 'score a canary',
    wants: ({ type, data }, { setup }) =>
      !!setup.canary && (type === 'feedback.given' || (type === 'run.status' && isConclusive(data))),
    async react(_, { id, setup }) {
      const draw = setup.canary as CanaryDraw;
      const candidate = await candidates.find(draw.candidateId);
      if (candidate?.status === 'canary') {
        await score(id, draw);
        if (draw.arm === 'current') return;
        await withdrawIfWorse(candidate, id);
      }
      // Only the run that caused the withdrawal raises the alert, even after a crash.
      if ((await candidates.find(draw.candidateId))?.tippedBy !== id) return;
      // The alert is visible in this run's scope, so it omits the counts, which cover other scopes.
      const which = `${draw.candidateId} of ${setup.agent.name}`;
      await raiseOnce(id, `The candidate ${which} was withdrawn: it is clearly worse in live runs.`);
    },
  };
}
