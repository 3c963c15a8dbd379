import { z } from 'zod';

const threshold = (usual: number, meaning: string) => z.int().positive().default(usual).describe(meaning);

export const GuardSettings = z.strictObject({
  repeatNotice: threshold(3, 'The same call with the same result this many times earns a notice.'),
  repeatPause: threshold(5, 'And this many times pauses the run.'),
  pollNotice: threshold(8, 'The same call with changing results this many times earns a notice.'),
  pollPause: threshold(12, 'And this many times pauses the run.'),
  repeatWithinTurns: threshold(3, 'Calls further apart than this are not repeats.'),
  sendBacks: threshold(3, "How often a result that misses the agent's requirements goes back."),
  batch: threshold(5, 'More external effects than this in one turn are a batch, and this many go out first.'),
  depth: threshold(3, 'How many levels of sub-agents a run may have below it.'),
  breadth: threshold(10, 'How many unfinished sub-agents one run may have.'),
  trespasses: threshold(3, 'After this many forbidden attempts, all but reads need approval.'),
});
export type GuardSettings = z.infer<typeof GuardSettings>;
