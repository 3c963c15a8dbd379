// The feed and the locks of a store that several processes share.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseJson, stringifyJson } from '../run/json.ts';
import { createFeed, type Feed, type News } from './feed.ts';
import { createLocks, type Locks } from './locks.ts';

/** The messaging and locking that a database offers to the processes that share it. */
export interface Channel {
  /** Sends messages to every process, in order. */
  send(messages: string[]): Promise<unknown>;
  listen(listener: (message: string) => void): void;
  /** Takes a lock for this process, unless another has it. A process that dies loses its locks. */
  tryLock(name: string): Promise<boolean>;
  unlock(name: string): Promise<unknown>;
  /** For a database on a network: calls `listener` repeatedly during an outage. */
  onOutage?(listener: () => void): void;
}

/** A PostgreSQL notification holds 8,000 bytes. The remainder is left for the sender's id and the index. */
const LONGEST_NEWS = 7800;
/** A character is six bytes at most in JSON. */
const DELTA_PIECE = /.{1,1000}/gsu;
const LONGEST_BACKLOG = 10_000;
const LOCK_POLL_MS = 30;

/** The same news in parts that fit a message. Events that are too long are left for the listener to read. */
function inParts(news: News): News[] {
  const { runId, delta } = news;
  if (Buffer.byteLength(stringifyJson(news)) <= LONGEST_NEWS) return [news];
  if (!delta) return [{ runId }];
  const pieces = delta.data.text.match(DELTA_PIECE) ?? [];
  return pieces.map((text) => ({ runId, delta: { ...delta, data: { ...delta.data, text } } }));
}

/** Publishing never waits: one batch is in flight at a time, and one that cannot be sent is dropped. */
export function shareFeed(channel: Channel): Feed {
  const local = createFeed();
  const self = randomUUID();
  const backlog: News[] = [];
  let sending = false;

  channel.listen((message) => {
    if (!message.startsWith(self)) local.publish(parseJson(message.slice(message.indexOf('{'))));
  });

  async function send(): Promise<void> {
    sending = true;
    while (backlog.length > 0) {
      // Numbered, because PostgreSQL drops a notification that equals another in its batch.
      const batch = backlog.splice(0).flatMap(inParts);
      await channel.send(batch.map((news, index) => `${self} ${index} ${stringifyJson(news)}`)).catch(() => {});
    }
    sending = false;
  }

  return {
    watch: local.watch,
    publish(news) {
      local.publish(news);
      if (backlog.length < LONGEST_BACKLOG) backlog.push(news);
      if (!sending) void send();
    },
  };
}

/** Neither holding a lock nor waiting for one takes a connection, so holders can always reach the database. */
export function shareLocks(channel: Channel): Locks {
  const local = createLocks();
  // A lock's holder may wait out an outage, but requests queued behind it must fail at once.
  channel.onOutage?.(local.turnAway);
  return {
    hold: (name, work) =>
      local.hold(name, async () => {
        while (!(await channel.tryLock(name))) await sleep(Math.random() * LOCK_POLL_MS);
        try {
          return await work();
        } finally {
          // Where this fails, the channel is broken, and its locks lapse.
          await channel.unlock(name).catch(() => {});
        }
      }),
  };
}
