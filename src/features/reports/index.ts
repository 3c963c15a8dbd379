import type { Feature } from '../../core/feature.ts';
import { migration } from './006-statistics.ts';
import { keepStatistics } from './read-report.ts';
import { reportOperations } from './report-operations.ts';
import { spendOperations } from './spend-operations.ts';
import { indexSpend } from './spend-queries.ts';
import { statsOperations } from './statistics-operations.ts';

export { readReport } from './read-report.ts';
export { spendQueries } from './spend-queries.ts';

export const reports = {
  operations: [...spendOperations, ...reportOperations, ...statsOperations],
  migrations: { '006-statistics': migration },
  projections: [indexSpend],
  setup: ({ store }) => ({ reactions: [keepStatistics(store)] }),
} satisfies Feature;
