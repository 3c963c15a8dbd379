import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { RunEvent } from '../domain/events.ts';
import { EVERY_RUN } from '../store/feed.ts';
import type { Store } from '../store/index.ts';

export interface Observed {
  id: string;
  agent: string;
}

export interface Observation {
  /** Resolves once all the news so far has been passed on. */
  caughtUp(): Promise<void>;
  stop(): Promise<void>;
}

/** Passes on each new event once, whichever process wrote it, without holding up the writer. Evaluations are left out. */
export function observeRuns(
  { feed, events }: Store,
  log: Logger,
  listener: (event: RunEvent, run: Observed) => Promise<void>,
): Observation {
  const since = new Date().toISOString();
  const runs = new LRUCache<string, Observed & { isTrial: boolean; seq?: number }>({ max: 50_000 });

  async function hear(id: string, news: RunEvent[] | undefined): Promise<void> {
    let run = runs.get(id);
    if (!run) {
      const [created] =
        news?.[0]?.type === 'run.created' ? [news[0]] : await events.page(id, { types: ['run.created'], through: 1 });
      if (!created) return;
      run = { id, agent: created.data.agent.name, isTrial: created.data.trial !== undefined };
      runs.set(id, run);
    }
    if (run.isTrial) return;
    // News from another process may come without its events, or after a gap.
    const isWhole = news && (run.seq === undefined || news[0]?.seq === run.seq + 1);
    for await (const event of isWhole ? news : events.scan(id, { after: run.seq })) {
      run.seq = event.seq;
      if (event.at >= since) await listener(event, run);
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
    caughtUp: () => queue,
    stop() {
      unwatch();
      return queue;
    },
  };
}
