import type { PlanStep } from '../../core/run/run.ts';
import type { ReviewedStep } from './report.ts';

export function createPlanReview() {
  let first: PlanStep[] | undefined;
  let latest: PlanStep[] = [];
  let revisions = 0;
  const calls = new Map<string, number>();
  const titlesOf = (steps: PlanStep[]): string => JSON.stringify(steps.map(({ title }) => title));
  const isIn = (steps: PlanStep[], { title }: Pick<PlanStep, 'title'>): boolean =>
    steps.some((step) => step.title === title);

  return {
    update(steps: PlanStep[]): void {
      // Ticking a step off is progress. Only other steps, or another order, make a revision.
      if (first && titlesOf(steps) !== titlesOf(latest)) revisions += 1;
      first ??= steps;
      latest = steps;
    },
    /** Counts a call towards the steps that are active. */
    noteCall(): void {
      for (const { title, status } of latest) if (status === 'active') calls.set(title, (calls.get(title) ?? 0) + 1);
    },
    /** The steps as they stand, then those of the first plan that were dropped. A step is known by its title. */
    review(): { revisions: number; steps: ReviewedStep[] } {
      const planned = first ?? [];
      const dropped = planned
        .filter((step) => !isIn(latest, step))
        .map((step) => ({ ...step, status: 'dropped' as const }));
      const steps = [...latest, ...dropped].map((step) => ({
        ...step,
        foreseen: isIn(planned, step),
        calls: calls.get(step.title) ?? 0,
      }));
      return { revisions, steps };
    },
  };
}
