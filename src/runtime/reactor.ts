import type { Logger } from 'pino';
import { EVERY_RUN } from '../store/feed.ts';
import type { Store } from '../store/index.ts';
import type { Due } from '../store/outbox.ts';
import { repeat } from './repeat.ts';

const BATCH = 50;
const LEASE_MS = 10_000;

/** Works through the outbox: soon after an event that has a reaction, and on a timer for what was missed or failed. */
export function startReactor({ outbox, events, feed }: Store, log: Logger): () => Promise<void> {
  async function reactTo({ runId, seq }: Due): Promise<boolean> {
    const [[created], [event]] = await Promise.all([
      events.page(runId, { types: ['run.created'], through: 1 }),
      events.page(runId, { after: seq - 1, limit: 1 }),
    ]);
    if (!created || !event) return true;
    const run = { id: runId, setup: created.data };
    const wanted = outbox.reactions.filter((reaction) => reaction.wants(event, run));
    const outcomes = await Promise.allSettled(wanted.map((reaction) => reaction.react(event, run)));
    const failures = outcomes.filter((outcome) => outcome.status === 'rejected');
    for (const { reason } of failures)
      log.warn({ runId, seq, err: reason }, 'A reaction failed, and will be tried again.');
    return failures.length === 0;
  }

  const loop = repeat(log, 'Reacting to events', 1000, async (signal) => {
    for (let more = true; more && !signal.aborted; ) {
      const due = await outbox.take(BATCH, LEASE_MS);
      const done = await Promise.all(due.map(reactTo));
      await outbox.settle(due.filter((_, index) => done[index]));
      more = due.length > 0;
    }
  });
  const unwatch = feed.watch(EVERY_RUN, (news) => {
    if (news.events?.some(({ type }) => type.startsWith('run.'))) loop.hurry();
  });
  return () => {
    unwatch();
    return loop.stop();
  };
}
