import { sql } from 'kysely';
import { extendRun, type Idempotency } from '../../core/journal/commit.ts';
import type { Store } from '../../core/journal/index.ts';
import type { Database } from '../../core/journal/schema.ts';
import type { RunSetup } from '../../core/run/run.ts';
import type { Transaction } from '../../core/run/state.ts';
import { indexContents } from './kept-contents.ts';
import { withHistory } from './tables.ts';
import { attachmentsOf } from './trajectory.ts';

/** The copies skip the projections, because the source run has already been charged, announced and indexed for them. */
async function copyJournal(db: Database, from: string, to: string, through: number): Promise<void> {
  const runId = sql.lit(to).as('run_id');
  // Renamed, so that a follower does not mistake the source's pause or end for the fork's own.
  const type = sql`case type when 'run.status' then 'source.status' else type end`.as('type');
  const events = db
    .selectFrom('events')
    .select([runId, 'seq', type, 'call_id', 'at', 'data'])
    .where('run_id', '=', from)
    .where('seq', '>', 1)
    .where('seq', '<=', through);
  const columns = ['run_id', 'seq', 'type', 'call_id', 'at', 'data'] as const;
  await db.insertInto('events').columns(columns).expression(events).execute();
  await db.updateTable('runs').set({ seq: through }).where('id', '=', to).execute();

  const contents = withHistory(db).selectFrom('run_contents').select([runId, 'hash']).where('run_id', '=', from);
  await withHistory(db).insertInto('run_contents').columns(['run_id', 'hash']).expression(contents).execute();
}

async function copyAttachment(db: Database, from: string, to: string, name: string): Promise<void> {
  const attachment = db
    .selectFrom('attachments')
    .select([sql.lit(to).as('run_id'), 'hash', 'bytes'])
    .where('run_id', '=', from)
    .where('hash', '=', name);
  await db.insertInto('attachments').columns(['run_id', 'hash', 'bytes']).expression(attachment).execute();
}

export interface Fork {
  id: string;
  setup: RunSetup;
  source: { id: string; through: number };
  once?: Idempotency;
  /** Emits what closes the copied part. No projection sees it, since its calls and approvals are the source's. */
  close(tx: Transaction): void;
  /** Emits the fork's own first events. */
  open(tx: Transaction): void;
}

/** Stores a run that begins with a copy of another run's journal, in one transaction. */
export async function createFork({ journal, events, outbox }: Store, fork: Fork): Promise<void> {
  const { id, setup, source, once } = fork;
  const copied = await journal.readAt(source.id, source.through);
  const attachments = new Set<string>();
  const results = events.scan(source.id, { types: ['tool.finished', 'tool.resolved'], through: source.through });
  for await (const { data } of results) {
    for (const name of attachmentsOf(data)) attachments.add(name);
  }

  async function also(db: Database): Promise<void> {
    await copyJournal(db, source.id, id, source.through);
    for (const name of attachments) await copyAttachment(db, source.id, id, name);
    // Cloned, because drafting mutates the state and this function may run again after a rollback.
    const state = { ...structuredClone(copied), id, setup };
    await extendRun({ db, projections: [] }, state, journal.draft(state, fork.close), true);
    await extendRun({ db, projections: [indexContents, outbox.project] }, state, journal.draft(state, fork.open), true);
  }
  await journal.create(id, setup, { once, also });
}
