import { Context } from '@temporalio/activity';
import type { Core } from '../../core/core.ts';
import type { Contributions, Feature } from '../../core/feature.ts';
import type { Reaction } from '../../core/journal/outbox.ts';
import { startOnce } from '../../core/temporal/client.ts';
import { actOnRuns, bulkOperations } from './bulk.ts';
import { deleteOperations, finishCleanups } from './delete-run.ts';
import { trajectoryOperations } from './export.ts';
import { forkOperations } from './fork.ts';
import { indexContents } from './kept-contents.ts';
import { finishRestore, withRunFiles } from './restore.ts';
import { RETENTION_SETTINGS, retentionJobs } from './retention.ts';
import { keepLogs } from './run-logs.ts';
import { undoOperations } from './undo.ts';
import type { HistoryActivities } from './workflows.ts';

function setup(core: Core): Contributions {
  const seeRestoresThrough: Reaction = {
    name: 'finish an undo',
    wants: ({ type }) => type === 'files.restoring',
    async react({ seq }, { id }) {
      if ((await core.store.journal.read(id)).restoring?.seq !== seq) return;
      await startOnce(core.temporal, 'restoreFiles', id, { workflowId: `${id}-restore-${seq}` });
    },
  };
  const activities: HistoryActivities = {
    actOnRuns(action) {
      const { cancellationSignal: signal, info } = Context.current();
      return actOnRuns(core, action, { signal, isRetry: info.attempt > 1 });
    },
    async finishRestore(runId) {
      await withRunFiles(core, runId, () => finishRestore(core, runId));
    },
  };
  return {
    reactions: [keepLogs(core), seeRestoresThrough],
    activities,
    jobs: [
      { name: 'Clearing up after deleted runs', everyMs: 600_000, run: (signal) => finishCleanups(core, signal) },
      ...retentionJobs(core),
    ],
  };
}

export const history = {
  operations: [...forkOperations, ...undoOperations, ...trajectoryOperations, ...deleteOperations, ...bulkOperations],
  settings: RETENTION_SETTINGS,
  projections: [indexContents],
  setup,
} satisfies Feature;
