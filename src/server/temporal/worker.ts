import { NativeConnection, Runtime, type Logger as TemporalLogger, Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import type { Core } from '../../core/core.ts';
import { packaged } from '../../core/workspace/packaged.ts';
import { MOST_WAITING } from '../slots.ts';
import { createDrain } from './drain.ts';
import { fairShare } from './fair-share.ts';

/** The SDK has one runtime per process. A host program that has installed its own keeps it. */
function installRuntime(log: Logger): void {
  const quiet = (): void => {};
  // The SDK warns of retries and failed runs. The journal already records those, so they are logged as debug.
  const logger: TemporalLogger = {
    log: (level, message, meta) => (level === 'ERROR' ? logger.error(message, meta) : quiet()),
    trace: quiet,
    debug: quiet,
    info: quiet,
    warn: (message, { error, ...meta } = {}) => log.debug({ ...meta, err: error }, message),
    error: (message, { error, taskToken: _, ...meta } = {}) => log.error({ ...meta, err: error }, message),
  };
  try {
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
    });
  } catch (error) {
    log.debug({ err: error }, "Temporal's runtime is already installed.");
  }
}

export async function startWorker({ temporal, store, settings, log, say }: Core, activities: object) {
  const { connectionOptions, namespace, taskQueue } = temporal;
  const { concurrency, shutdownSeconds } = settings;
  const drain = createDrain(store.journal, say);
  installRuntime(log);
  const connection = await NativeConnection.connect(connectionOptions);
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue,
    activities,
    workflowBundle: { codePath: packaged('dist', 'workflows.bundle.js') },
    interceptors: { activity: [fairShare(store, concurrency), drain.track] },
    // Beside the calls that have a slot or wait for one, there must be room for background work and for new calls.
    maxConcurrentActivityTaskExecutions: 2 * (concurrency + MOST_WAITING),
    // Stops the heartbeats of activities that the drain gave up on, in case the process keeps running.
    shutdownForceTime: (shutdownSeconds + 10) * 1000,
    maxCachedWorkflows: 1000,
    stickyQueueScheduleToStartTimeout: '2s',
    maxHeartbeatThrottleInterval: '1s',
  });
  let stopping: Promise<void> | undefined;
  /** Rejects if the worker dies. */
  const finished = worker
    .run()
    .finally(() => connection.close())
    .catch((error) => {
      if (!stopping) throw error;
    });
  return {
    finished,
    /** Hands repeatable work back to Temporal, and waits up to `shutdownSeconds` for effects in progress. */
    stop(): Promise<void> {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return (stopping ??= drain.wait(Promise.allSettled([finished]), shutdownSeconds));
    },
  };
}
