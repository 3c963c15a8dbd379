import { Context } from '@temporalio/activity';
import { attempt } from '../../activities/attempt.ts';
import type { BackgroundActivities } from '../../domain/background.ts';
import { actOnRuns } from '../../operations/bulk.ts';
import { sweepRemains } from '../../operations/delete-run.ts';
import { launchScheduled, syncSchedules } from '../../operations/launch.ts';
import { finishRestore, withRunFiles } from '../../operations/restore.ts';
import { keepLogs } from '../../operations/run-logs.ts';
import type { Services } from '../../operations/services.ts';
import type { Reaction } from '../../store/outbox.ts';
import { repeat } from '../repeat.ts';
import type { Foundations } from '../wiring.ts';

const SWEEP_MS = 600_000;

export function historyReactions(services: Services): Reaction[] {
  const { store, background } = services;
  const seeRestoresThrough: Reaction = {
    name: 'finish an undo',
    wants: ({ type }) => type === 'files.restoring',
    async react({ seq }, { id }) {
      if ((await store.journal.read(id)).restoring?.seq === seq) await background.restoreFiles(id, seq);
    },
  };
  return [keepLogs(services), seeRestoresThrough];
}

/** Starts a worker's upkeep of schedules and deleted runs, and returns the activities behind bulk actions, undo and schedules. */
export function startHistoryWork({ log, onClose }: Foundations, services: Services): BackgroundActivities {
  const { redact } = services.store;
  onClose(repeat(log, 'Giving schedules to Temporal', SWEEP_MS, () => syncSchedules(services)).stop);
  onClose(repeat(log, 'Clearing up after deleted runs', SWEEP_MS, (signal) => sweepRemains(services, signal)).stop);

  return {
    actOnRuns(action) {
      const { cancellationSignal: signal, info } = Context.current();
      return attempt(redact, () => actOnRuns(services, action, { signal, isRetry: info.attempt > 1 }));
    },
    async finishRestore(runId) {
      await attempt(redact, () => withRunFiles(services, runId, () => finishRestore(services, runId)));
    },
    launchScheduled: (id, at) =>
      attempt(redact, () => launchScheduled(services, id, at, Context.current().cancellationSignal)),
  };
}
