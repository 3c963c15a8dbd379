import type { Core } from '../core/core.ts';
import type { Job } from '../core/feature.ts';
import { HEARTBEAT_MS } from '../core/journal/workers.ts';
import { repeat } from '../core/repeat.ts';

/**
 * Records in the store that this worker is alive, from before its first step, and runs the periodic jobs for as long as
 * it is the leader of the workers. Returns the way to stop.
 */
export async function startJobs({ store: { workers }, log }: Core, jobs: Job[]): Promise<() => Promise<void>> {
  await workers.heartbeat();
  const running = jobs.map(({ name, everyMs, run }) =>
    repeat(log, name, everyMs, async (signal) => workers.isLeader() && run(signal)),
  );
  // A store that is away is logged by the health check, and the others notice in time that this worker has left.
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
