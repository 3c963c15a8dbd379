import { EventEmitter } from 'node:events';
import type { Delta, RunEvent } from '../run/events.ts';

/** Word that a run has new events, with the events where they are at hand, or a piece of a reply. */
export type News = { runId: string; events?: RunEvent[]; delta?: Delta };

/** Live news. It may be missed, so whoever listens also reads the journal on a timer. */
export interface Feed {
  publish(news: News): void;
  /** Listens to one run, or to all with `EVERY_RUN`. Returns the way to stop. */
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
