import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Approval } from '../run/approvals.ts';
import { hasEnded } from '../run/run.ts';
import { getRun, RunView } from './access.ts';
import { defineOperation, type OperationContext } from './operation.ts';
import { OneRun } from './runs.ts';

const LOOK_EVERY_MS = 250;
const MOST_APPROVALS = 50;

const Waited = RunView.extend({
  approvals: z.array(Approval).describe('What a person must decide before it can go on.'),
  timedOut: z.boolean().describe('True where it is still at work. Wait again.'),
});

async function look(context: OperationContext, id: string): Promise<z.infer<typeof Waited>> {
  const { store, caller } = context;
  const run = await getRun(context, id);
  const filter = run.status === 'waiting' && { visibleTo: caller, runIds: await store.runs.family(id) };
  const approvals = filter ? await store.approvals.listOpen(filter, { limit: MOST_APPROVALS }) : [];
  const settled = hasEnded(run.status) || run.status === 'paused' || run.question !== null || approvals.length > 0;
  return { ...run, approvals, timedOut: !settled };
}

export const waitOperations = [
  defineOperation({
    name: 'runs.wait',
    description:
      'Wait until a run ends, pauses or needs a person, for `seconds` at most, and get it. To follow a long run, call it again while `timedOut` is true.',
    route: 'GET /v1/runs/:id/wait',
    // Most MCP clients and proxies give up after a minute.
    input: OneRun.extend({ seconds: z.number().min(0).max(55).default(30) }),
    output: Waited,
    effect: 'read',
    role: 'viewer',
    async handler({ id, seconds }, context) {
      const deadline = performance.now() + seconds * 1000;
      for (;;) {
        const found = await look(context, id);
        const left = deadline - performance.now();
        if (!found.timedOut || left <= 0 || context.signal.aborted) return found;
        await sleep(Math.min(left, LOOK_EVERY_MS));
      }
    },
  }),
] as const;
