import { NativeConnection, Runtime, type Logger as TemporalLogger, Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import { packaged } from '../../workspace/packaged.ts';
import type { Temporal } from './connect.ts';

export interface RunningWorker {
  /** Rejects if the worker dies. */
  finished: Promise<void>;
  /** Hands back what can be done again elsewhere, and waits for effects under way. */
  stop(): Promise<void>;
}

/** The SDK's runtime is one for the process. A host program that has installed its own keeps it. */
function installRuntime(log: Logger): void {
  const quiet = (): void => {};
  // Retries and failed runs are warnings to the SDK. To Dogged they are events, which the journal has.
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

export async function startWorker(
  { connectionOptions, namespace, taskQueue }: Temporal,
  activities: object,
  concurrency: number,
  log: Logger,
): Promise<RunningWorker> {
  installRuntime(log);
  const connection = await NativeConnection.connect(connectionOptions);
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue,
    activities,
    workflowBundle: { codePath: packaged('dist', 'workflows.bundle.js') },
    maxConcurrentActivityTaskExecutions: concurrency,
    maxCachedWorkflows: 1000,
    stickyQueueScheduleToStartTimeout: '2s',
    maxHeartbeatThrottleInterval: '1s',
  });
  const finished = worker.run().finally(() => connection.close());
  return {
    finished,
    async stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await finished.catch(() => {});
    },
  };
}
