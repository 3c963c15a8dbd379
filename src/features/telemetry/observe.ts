import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { EventReader } from '../../core/journal/events.ts';
import { EVERY_RUN } from '../../core/journal/feed.ts';
import type { Store } from '../../core/journal/index.ts';
import type { RunEvent } from '../../core/run/events.ts';

export interface Observed {
  id: string;
  agent: string;
}

interface Tracked extends Observed {
  isTrial: boolean;
  /** A fork's events up to this seq are copies, which were already counted for the source run. */
  copiedThrough: number;
  /** The last event that has been dealt with. */
  seq: number;
}

const LOOK_BACK = 20;

/** The seq of a run's last event before a time. It reads from the end, so a long past costs nothing. */
async function lastSeqBefore(events: EventReader, runId: string, time: string): Promise<number> {
  for (let through: number | undefined; through !== 0; ) {
    const page = await events.page(runId, { through, limit: LOOK_BACK, newestFirst: true });
    const found = page.find(({ at }) => at < time);
    if (found) return found.seq;
    through = (page.at(-1)?.seq ?? 1) - 1;
  }
  return 0;
}

/** Passes each new event to `listener` once, whichever process wrote it, without blocking. Skips evaluation runs. */
export function observeRuns(
  { feed, events }: Store,
  log: Logger,
  listener: (event: RunEvent, run: Observed) => Promise<void>,
) {
  const since = new Date().toISOString();
  const runs = new LRUCache<string, Tracked>({ max: 50_000 });

  async function track(id: string, first: RunEvent | undefined): Promise<Tracked | undefined> {
    const [created] =
      first?.type === 'run.created' ? [first] : await events.page(id, { types: ['run.created'], through: 1 });
    if (!created) return undefined;
    const { agent, trial, forkOf } = created.data;
    const seq = first ? first.seq - 1 : await lastSeqBefore(events, id, since);
    const run = { id, agent: agent.name, isTrial: trial !== undefined, copiedThrough: forkOf?.seq ?? 0, seq };
    runs.set(id, run);
    return run;
  }

  async function hear(id: string, news: RunEvent[] | undefined): Promise<void> {
    const run = runs.get(id) ?? (await track(id, news?.[0]));
    if (!run || run.isTrial) return;
    // News from another process may come without its events, or after a gap.
    const isWhole = news?.[0]?.seq === run.seq + 1;
    for await (const event of isWhole ? news : events.scan(id, { after: run.seq })) {
      run.seq = event.seq;
      if (event.type === 'run.created' || event.seq > run.copiedThrough) await listener(event, run);
    }
  }

  let queue = Promise.resolve();
  const unwatch = feed.watch(EVERY_RUN, ({ runId, events: news, delta }) => {
    if (delta) return;
    queue = queue
      .then(() => hear(runId, news))
      .catch((error) => log.warn({ runId, err: error }, 'An event was not counted.'));
  });
  return {
    /** Resolves once all the news so far has been passed on. */
    caughtUp: (): Promise<void> => queue,
    stop(): Promise<void> {
      unwatch();
      return queue;
    },
  };
}
