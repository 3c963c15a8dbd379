import { proxyActivities } from '@temporalio/workflow';
import type { MemoryActivities } from './schemas.ts';

// Nobody waits for this work, and a model's answer costs money, so it is tried slowly and not for ever.
const { reflect, keepLessons, keepUpMemory } = proxyActivities<MemoryActivities>({
  startToCloseTimeout: '12h',
  heartbeatTimeout: '30s',
  retry: { initialInterval: '10s', backoffCoefficient: 4, maximumAttempts: 5 },
});

/** Learns from a run that has ended. It is a workflow of its own, so the run neither waits for it nor reopens. */
export async function reflectOnRun(input: { runId: string; seq: number }): Promise<void> {
  const answerSeq = await reflect(input);
  if (answerSeq !== null) await keepLessons({ ...input, answerSeq });
}

export async function memoryUpkeep(input: { only?: { scope: string | null } } = {}): Promise<void> {
  await keepUpMemory(input);
}
