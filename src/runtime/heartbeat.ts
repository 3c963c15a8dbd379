import type { Logger } from 'pino';
import { HEARTBEAT_MS, type Workers } from '../store/workers.ts';
import { repeat } from './repeat.ts';

/** Records in the store that this worker is alive, from before its first step. Returns the way to stop. */
export async function startHeartbeat(workers: Workers, log: Logger): Promise<() => Promise<void>> {
  await workers.heartbeat();
  // A store that is away is logged by the health check, and the others notice in time that this worker has left.
  const quietly = (): void => {};
  const beating = repeat(log, 'Recording a heartbeat', HEARTBEAT_MS, () => workers.heartbeat().catch(quietly));
  return () => beating.stop().then(() => workers.leave().catch(quietly));
}
