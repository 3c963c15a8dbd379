import { useEffect, useEffectEvent, useReducer, useState, useSyncExternalStore } from 'react';
import { hasEnded, type Run } from '../../../src/core/run/run.ts';
import { useSession } from '../api/session.ts';
import { addDelta, addEvent, newTimeline, type Timeline } from './timeline.ts';

/** However fast events come, the page is drawn this often at most. */
const DRAW_MS = 50;

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

/**
 * Follows a run, across restarts of the server and for as long as it has more to tell. A hidden tab lets go of its
 * connection, since the browser has only six, and catches up when it is shown again.
 */
export function useTimeline(run: Run): { timeline: Timeline; error?: Error } {
  const { client } = useSession();
  const [timeline] = useState(newTimeline);
  const [error, setError] = useState<Error>();
  const [, draw] = useReducer((drawn: number) => drawn + 1, 0);
  const isVisible = useSyncExternalStore(onVisibilityChange, () => !document.hidden);
  // A run that has ended can gain events, or go on. That shows in `run`, and opens the stream again.
  const endedAt = hasEnded(run.status) ? run.seq : undefined;
  const latestSeq = useEffectEvent(() => run.seq);

  useEffect(() => {
    if (!isVisible || (endedAt !== undefined && timeline.seq >= endedAt)) return;
    const stop = new AbortController();
    const caughtUpAt = latestSeq();
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function follow(): Promise<void> {
      for await (const event of client.follow(run.id, { after: timeline.seq, signal: stop.signal })) {
        if (stop.signal.aborted) return;
        if (event.type === 'model.delta') addDelta(timeline, event.data);
        else addEvent(timeline, event);
        // The past is drawn once, at its end, and not row by row on the way there.
        if (timeline.seq < caughtUpAt) continue;
        timer ??= setTimeout(() => {
          timer = undefined;
          draw();
        }, DRAW_MS);
      }
    }
    setError(undefined);
    follow().catch((cause) => stop.signal.aborted || setError(cause));
    return () => {
      stop.abort();
      // What was written meanwhile is missed, and text with a hole in it would mislead.
      timeline.draft = undefined;
    };
  }, [client, run.id, timeline, isVisible, endedAt]);

  return { timeline, error };
}
