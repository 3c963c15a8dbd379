import type { Logger } from 'pino';
import { EVERY_RUN } from '../core/journal/feed.ts';
import type { Store } from '../core/journal/index.ts';
import type { Due, Retry } from '../core/journal/outbox.ts';
import type { RunEvent } from '../core/run/events.ts';
import { RetryLater } from '../core/run/lease.ts';
import { isDiskFull, Problem } from '../core/run/problem.ts';
import { repeat } from './repeat.ts';

const BATCH = 50;
const LEASE_MS = 10_000;
const OUTAGE_PAUSE_MS = 5000;
/** The pause doubles with each failure, so the last try comes after about 17 minutes. */
const FIRST_PAUSE_MS = 2000;
const MOST_FAILURES = 10;
const GIVEN_UP = 'reaction_failed';

/** An outage does not count as a failure, so it is retried however long it lasts. */
const isOutage = (error: unknown): boolean =>
  error instanceof RetryLater || isDiskFull(error) || (error instanceof Problem && error.status === 503);

/** Processes the outbox: soon after an event that has a reaction, and on a timer for missed or failed ones. */
export function startReactor({ outbox, events, feed, journal }: Store, log: Logger): () => Promise<void> {
  async function afterFailure(due: Due, error: unknown, event?: RunEvent): Promise<Retry[]> {
    const { runId, seq, reaction } = due;
    const failures = due.failures + (isOutage(error) ? 0 : 1);
    const facts = { runId, seq, reaction, failures, err: error };
    if (failures < MOST_FAILURES) {
      const afterMs = isOutage(error) ? OUTAGE_PAUSE_MS : FIRST_PAUSE_MS * 2 ** (failures - 1);
      log.warn({ ...facts, afterMs }, 'A reaction failed, and will be tried again.');
      return [{ ...due, failures, afterMs }];
    }
    log.error(facts, 'A reaction keeps failing, and is given up.');
    // Alerts have reactions too, so alerting about a failed reaction to this alert would loop for ever.
    if (!event || (event.type === 'alert.raised' && event.data.code === GIVEN_UP)) return [];
    const text = `The follow-up "${reaction}" to event ${seq} failed ${failures} times, and was given up. The server's log has the cause.`;
    await journal.update(runId, (tx) => tx.emit('alert.raised', { code: GIVEN_UP, text }));
    return [];
  }

  async function reactTo(due: Due): Promise<Retry[]> {
    const [[created], [event]] = await Promise.all([
      events.page(due.runId, { types: ['run.created'], through: 1 }),
      events.page(due.runId, { after: due.seq - 1, limit: 1 }),
    ]);
    if (!created || !event) return [];
    const run = { id: due.runId, setup: created.data };
    const owed = outbox.reactions.filter(({ name }) => due.reaction === null || name === due.reaction);
    const retries = owed.map(async (reaction) => {
      try {
        if (reaction.wants(event, run)) await reaction.react(event, run);
        return [];
      } catch (error) {
        return afterFailure({ ...due, reaction: reaction.name }, error, event);
      }
    });
    return (await Promise.all(retries)).flat();
  }

  const loop = repeat(log, 'Reacting to events', 1000, async (signal) => {
    for (let more = true; more && !signal.aborted; ) {
      const taken = await outbox.take(BATCH, LEASE_MS);
      const retries = await Promise.all(taken.map((due) => reactTo(due).catch((error) => afterFailure(due, error))));
      await outbox.settle(taken, retries.flat());
      more = taken.length > 0;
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
