import type { Core } from '../core/core.ts';
import type { Job } from '../core/feature.ts';
import { HEARTBEAT_MS } from '../core/journal/workers.ts';
import { repeat } from './repeat.ts';

/**
 * Stores this worker's heartbeats, starting before its first step, and runs the periodic jobs while it is the leader.
 * Returns a function that stops both.
 */
export async function startJobs({ store: { workers }, log }: Core, jobs: Job[]): Promise<() => Promise<void>> {
  await workers.heartbeat();
  const running = jobs.map(({ name, everyMs, run }) =>
    repeat(log, name, everyMs, async (signal) => workers.isLeader() && run(signal)),
  );
  // Errors are ignored: the health check logs a store outage, and other workers notice missing heartbeats.
  const quietly = (): void => {};
  const beating = repeat(log, 'Recording a heartbeat', HEARTBEAT_MS, async () => {
    const wasLeader = workers.isLeader();
    await workers.heartbeat().catch(quietly);
    if (!wasLeader && workers.isLeader()) for (const job of running) job.hurry();
  });
  return async () => {
    await Promise.all([beating, ...running].map(({ stop }) => stop()));
    await workers.leave().catch(quietly);
  };
}
