import { setTimeout as sleep } from 'node:timers/promises';
import type { Delta, RunEvent } from '../run/events.ts';
import { hasEnded } from '../run/run.ts';
import { retryWhileDown } from './errors.ts';
import type { News } from './feed.ts';
import type { Store } from './index.ts';

const REREAD_MS = 3000;
const LONGEST_BACKLOG = 2000;
/** News is batched for this long, so that followers do not slow down the run. */
const GATHER_MS = 25;

/**
 * A run's events after `after`, stored and then live, with no gap or repeat, until the run has ended. The feed only
 * saves reads: whenever it skips a seq, overflows or falls silent, the journal is read instead.
 */
export function followRun(
  store: Store,
  runId: string,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<RunEvent | Delta> {
  let backlog: News[] = [];
  let behind = true;
  let rouse: (() => void) | undefined;

  // Subscribes now, not at the first `next`, so nothing published after this call is missed.
  const stop = store.feed.watch(runId, (news) => {
    if (backlog.push(news) > LONGEST_BACKLOG) [backlog, behind] = [[], true];
    rouse?.();
  });
  signal.addEventListener('abort', () => {
    stop();
    rouse?.();
  });

  let seq = after;
  /** The latest turn whose reply has been passed on. Late deltas of that turn or an earlier one are dropped. */
  let repliedTurn = 0;

  function pass(event: RunEvent): RunEvent {
    seq = event.seq;
    if (event.type === 'model.replied') repliedTurn = event.data.turn;
    if (event.type === 'run.rewound') repliedTurn = event.data.afterTurn;
    return event;
  }

  /** Returns whether the run has ended. */
  async function* catchUp(): AsyncGenerator<RunEvent, boolean> {
    behind = false;
    const head = await retryWhileDown(signal, () => store.runs.head(runId));
    for await (const event of store.events.scan(runId, { after: seq, through: head?.seq })) {
      yield pass(event);
    }
    return !head || hasEnded(head.status);
  }

  function* relay({ delta, events }: News): Generator<RunEvent | Delta> {
    if (delta) {
      if (delta.data.turn > repliedTurn) yield delta;
    } else if (events?.[0]?.seq === seq + 1) {
      behind ||= events.some((event) => event.type === 'run.status' && hasEnded(event.data.status));
      yield* events.map(pass);
    } else behind ||= (events?.at(-1)?.seq ?? Infinity) > seq;
  }

  async function gatherNews(): Promise<void> {
    await new Promise<void>((resolve) => (rouse = resolve));
    await sleep(GATHER_MS);
  }

  async function* follow(): AsyncGenerator<RunEvent | Delta> {
    const timer = setInterval(() => {
      behind = true;
      rouse?.();
    }, REREAD_MS);
    try {
      while (!signal.aborted) {
        if (behind && (yield* catchUp())) return;
        const news = backlog.shift();
        if (news) yield* relay(news);
        else if (!behind && !signal.aborted) await gatherNews();
      }
    } finally {
      clearInterval(timer);
      stop();
    }
  }
  return follow();
}
