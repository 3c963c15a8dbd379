import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '@temporalio/activity';
import type { ActivityInterceptors } from '@temporalio/worker';
import type { Journal } from '../../core/journal/journal.ts';
import { findCall } from '../../core/run/conversation.ts';
import { count, oneLine } from '../../core/run/text.ts';

const TICK_MS = 500;
const SAY_EVERY_MS = 30_000;
/** How long to wait for Temporal to accept the last results. They are in the journal, so a retry would find them. */
const HANDOVER_MS = 5000;
const MOST_NAMED = 10;

interface Task {
  activityType: string;
  workflowId: string;
  callId: string | undefined;
}

/** Tracks a worker's running activities, so that a shutdown can say what it is waiting for. */
export function createDrain(journal: Journal, say: (message: string) => void) {
  const underWay = new Set<Task>();

  async function nameOf({ activityType, workflowId, callId }: Task): Promise<string> {
    const state = callId ? await journal.read(workflowId).catch(() => undefined) : undefined;
    const tool = state && callId && findCall(state.conversation, callId)?.tool;
    return `${oneLine(tool || activityType)} in ${workflowId}`;
  }

  async function listed(): Promise<string> {
    const tasks = [...underWay];
    const names = await Promise.all(tasks.slice(0, MOST_NAMED).map(nameOf));
    return `${count(tasks.length, 'call')} (${names.join(', ')}${tasks.length > MOST_NAMED ? ', …' : ''})`;
  }

  return {
    track: ({ info: { activityType, workflowExecution } }: Context): ActivityInterceptors => ({
      inbound: {
        execute(input, next) {
          const { callId } = (input.args[0] ?? {}) as { callId?: string };
          const task = { activityType, workflowId: workflowExecution?.workflowId ?? '', callId };
          underWay.add(task);
          return next(input).finally(() => underWay.delete(task));
        },
      },
    }),
    /** Waits until the worker has `stopped`, for `seconds` at most. */
    async wait(stopped: Promise<unknown>, seconds: number): Promise<void> {
      const done = stopped.then(() => true);
      const deadline = performance.now() + seconds * 1000;
      let [busyAt, saidAt] = [performance.now(), -Infinity];
      while (!(await Promise.race([done, sleep(TICK_MS, false)]))) {
        const now = performance.now();
        if (underWay.size === 0) {
          if (now - busyAt > HANDOVER_MS) return say('Stopping without Temporal, which does not answer.');
          continue;
        }
        busyAt = now;
        if (now >= deadline) return say(`Stopping now. Cut off, and handled as after a crash: ${await listed()}.`);
        if (now - saidAt < SAY_EVERY_MS) continue;
        saidAt = now;
        const left = count(Math.ceil((deadline - now) / 1000), 'second');
        say(`Stopping. Waiting up to ${left} for ${await listed()}. A second signal stops at once.`);
      }
    },
  };
}
