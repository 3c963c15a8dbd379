import { LRUCache } from 'lru-cache';
import type { DataOf, EventType, RunEvent } from '../run/events.ts';
import { parseJson, stringifyJson } from '../run/json.ts';
import { syncStatus } from '../run/lifecycle.ts';
import { notFound } from '../run/problem.ts';
import { storedJson } from '../run/redaction.ts';
import { abandonedBy } from '../run/rewind.ts';
import type { RunSetup } from '../run/run.ts';
import { advance, newState, type RunState, type Transaction } from '../run/state.ts';
import type { Redact } from '../run/text.ts';
import type { Backend } from './backend.ts';
import { type Entry, extendRun, type Idempotency, insertRun } from './commit.ts';
import { retryWhileDown } from './errors.ts';
import type { EventReader } from './events.ts';
import { createLocks } from './locks.ts';
import type { Database, Projection } from './schema.ts';

interface UpdateOptions {
  wake?: boolean;
  recent?: boolean;
  patience?: AbortSignal;
}

export interface Journal {
  /** Stores a new run. `also` writes in the same transaction, and so may run again after a rollback. */
  create(
    id: string,
    setup: RunSetup,
    options?: { once?: Idempotency; also?: (db: Database) => Promise<void> },
  ): Promise<void>;
  /** The current state. The object is shared and changes with the run, so base decisions on it only inside `update`. */
  read(runId: string): Promise<RunState>;
  /** The state as it was just after an event. */
  readAt(runId: string, seq: number): Promise<RunState>;
  /**
   * Runs `decide` on the current state and stores what it emits, atomically. Concurrency is optimistic: `decide` runs
   * again if another process wrote first, so it must have no side effects. `wake` records that the workflow needs a
   * signal. `recent` trusts the cached state and skips a read, though an append is still checked. If the store is
   * unavailable, the update is retried until `patience` aborts, and its events are still stored only once.
   */
  update<Result>(runId: string, decide: (tx: Transaction) => Result, options?: UpdateOptions): Promise<Result>;
  /** Runs `decide` on a state from `readAt`, and returns what it emits for the caller to store. */
  draft(state: RunState, decide: (tx: Transaction) => void): Entry[];
  /** Evicts a deleted run from the cache. */
  forget(runId: string): void;
}

export function createJournal(
  { shared, transact, feed }: Backend,
  events: EventReader,
  redact: Redact,
  projections: Projection[],
): Journal {
  // The cache is why a turn costs the same at any length: only new events are read.
  const states = new LRUCache<string, RunState>({ max: 1000, ttl: 120_000, updateAgeOnGet: true, ttlAutopurge: true });
  const turns = createLocks();

  /** The event is parsed back from what is stored, so a cached state never differs from one read afresh. */
  function entryOf<Type extends EventType>(seq: number, now: number, type: Type, data: DataOf<Type>): Entry {
    const json = storedJson(data, redact);
    return { json, event: { seq, type, at: new Date(now).toISOString(), data: parseJson(json) } as RunEvent };
  }

  function transactionOn(state: RunState, entries: Entry[]): Transaction {
    const now = Date.now();
    return {
      state,
      now,
      emit(type, data) {
        const entry = entryOf(state.seq + 1, now, type, data);
        entries.push(entry);
        advance(state, entry.event);
      },
    };
  }

  async function replay(runId: string, through?: number): Promise<RunState> {
    const rewinds: RunEvent<'run.rewound'>[] = [];
    for (;;) {
      const isAbandoned = abandonedBy(rewinds);
      const known = rewinds.length;
      let state: RunState | undefined;
      for await (const event of events.scan(runId, { through })) {
        if (event.type === 'run.created') state = newState(runId, event);
        else if (state) advance(state, event, isAbandoned(event.seq));
        if (event.type === 'run.rewound' && event.seq > (rewinds.at(-1)?.seq ?? 0)) rewinds.push(event);
      }
      if (!state) throw notFound('run', runId);
      // A rewind abandons earlier events, so the replay starts again whenever it finds a new rewind.
      if (rewinds.length === known) return state;
    }
  }

  async function catchUp(state: RunState): Promise<RunState> {
    for await (const event of events.scan(state.id, { after: state.seq })) {
      if (event.type === 'run.rewound') return replay(state.id);
      advance(state, event);
    }
    return state;
  }

  async function load(runId: string): Promise<RunState> {
    const cached = states.get(runId);
    // With one writer, every append has gone through this cache.
    if (cached && !shared) return cached;
    const state = await (cached ? catchUp(cached) : replay(runId));
    if (state !== cached) states.set(runId, state);
    return state;
  }

  async function isStored(runId: string, entries: Entry[]): Promise<boolean> {
    const mine = entries.map(({ event }) => event);
    const theirs = await events.page(runId, { after: (mine[0]?.seq ?? 1) - 1, limit: mine.length });
    return stringifyJson(theirs) === stringifyJson(mine);
  }

  /** `doubtful` collects the commits that got no answer. Each is looked up before a retry, as it may have succeeded. */
  async function update<Result>(
    runId: string,
    decide: (tx: Transaction) => Result,
    { wake = false, recent = false }: UpdateOptions,
    doubtful: Set<{ entries: Entry[]; result: Result }>,
  ): Promise<Result> {
    for (;;) {
      const state = (recent && states.get(runId)) || (await load(runId));
      for (const commit of doubtful) {
        if (await isStored(runId, commit.entries)) return commit.result;
        if ((commit.entries[0]?.event.seq ?? 0) <= state.seq) doubtful.delete(commit);
      }
      const entries: Entry[] = [];
      const tx = transactionOn(state, entries);
      let stored = false;
      try {
        const result = decide(tx);
        syncStatus(tx);
        if (entries.length === 0) return result;
        stored = await transact(async (trx) => {
          const extended = await extendRun({ db: trx, projections }, state, entries, wake);
          if (extended) doubtful.add({ entries, result });
          return extended;
        });
        if (!stored) continue;
        feed.publish({ runId, events: entries.map(({ event }) => event) });
        return result;
      } finally {
        const outdated = entries.some(({ event }) => !stored || event.type === 'run.rewound');
        if (outdated) states.delete(runId);
      }
    }
  }

  return {
    async create(id, setup, { once, also } = {}) {
      const created = entryOf(1, Date.now(), 'run.created', setup);
      const state = newState(id, created.event as RunEvent<'run.created'>);
      await transact(async (trx) => {
        await insertRun({ db: trx, projections }, state, created, once);
        await also?.(trx);
      });
      feed.publish({ runId: id, events: [created.event] });
    },
    read: (runId) => turns.hold(runId, () => load(runId)),
    readAt: replay,
    update(runId, decide, options = {}) {
      const doubtful = new Set<never>();
      const attempt = () => turns.hold(runId, () => update(runId, decide, options, doubtful));
      return options.patience ? retryWhileDown(options.patience, attempt) : attempt();
    },
    draft(state, decide) {
      const entries: Entry[] = [];
      decide(transactionOn(state, entries));
      return entries;
    },
    forget: (runId) => void states.delete(runId),
  };
}
