import { EventEmitter } from 'node:events';
import type { Delta, RunEvent } from '../run/events.ts';

/** A run's new events or a piece of a streamed reply. With neither, the listener must read the journal. */
export type News = { runId: string; events?: RunEvent[]; delta?: Delta };

/** Best-effort notifications. Some may be lost, so listeners also poll the journal. */
export interface Feed {
  publish(news: News): void;
  /** Listens to one run, or to all with `EVERY_RUN`. Returns a function that unsubscribes. */
  watch(runId: string, listener: (news: News) => void): () => void;
}

export const EVERY_RUN = '*';

export function createFeed(): Feed {
  const emitter = new EventEmitter().setMaxListeners(0);
  return {
    publish(news) {
      emitter.emit(news.runId, news);
      emitter.emit(EVERY_RUN, news);
    },
    watch(runId, listener) {
      emitter.on(runId, listener);
      return () => emitter.off(runId, listener);
    },
  };
}
