import type { RunEvent } from '../run/events.ts';
import { isolationOf } from '../run/isolation.ts';
import { stringifyJson } from '../run/json.ts';
import { hasEnded } from '../run/run.ts';
import { progressOf, type RunState } from '../run/state.ts';
import { reservedUsd } from '../run/step-claims.ts';
import { heldKey } from './runs.ts';
import type { Database, Projection, Tables } from './schema.ts';

/** A transaction, and the tables to keep in step within it. */
export interface Writer {
  db: Database;
  projections: Projection[];
}

/** An event with its data as it is stored. */
export interface Entry {
  event: RunEvent;
  json: string;
}

export interface Idempotency {
  key: string;
  requestHash: string;
}

function progressColumns(state: RunState): Pick<Tables['runs'], 'seq' | 'updated_at' | 'progress' | 'reserved_usd'> {
  const progress = stringifyJson(progressOf(state));
  const reserved = hasEnded(state.statusInfo.status) ? undefined : reservedUsd(state);
  return { seq: state.seq, updated_at: state.updatedAt, progress, reserved_usd: reserved ?? null };
}

type StatusColumns = Pick<Tables['runs'], 'status' | 'reason' | 'error_code' | 'held_key'>;

function statusColumns({ statusInfo, setup }: RunState): StatusColumns {
  const { status, reason, error } = statusInfo;
  return { status, reason, error_code: error?.code ?? null, held_key: hasEnded(status) ? null : heldKey(setup) };
}

async function appendEvents({ db, projections }: Writer, state: RunState, entries: Entry[]): Promise<void> {
  for (const { event, json } of entries) {
    const { seq, type, at, data } = event;
    const call_id = 'callId' in data ? data.callId : null;
    await db.insertInto('events').values({ run_id: state.id, seq, type, call_id, at, data: json }).execute();
    for (const project of projections) await project(db, state, event);
  }
}

export async function insertRun(writer: Writer, state: RunState, created: Entry, once?: Idempotency): Promise<void> {
  const { agent, user, scope, parentId, rootId } = state.setup;
  await writer.db
    .insertInto('runs')
    .values({
      id: state.id,
      agent: agent.name,
      user_name: user,
      scope,
      parent_id: parentId,
      root_id: rootId,
      trial_id: isolationOf(state.setup)?.id,
      idempotency_key: once?.key,
      request_hash: once?.requestHash,
      wake_seq: state.seq,
      created_at: state.createdAt,
      ...progressColumns(state),
      ...statusColumns(state),
    })
    .execute();
  await appendEvents(writer, state, [created]);
}

/** Appends with optimistic concurrency. Returns false if another process has appended since the state was read. */
export async function extendRun(writer: Writer, state: RunState, entries: Entry[], wake: boolean): Promise<boolean> {
  // Setting an indexed column rewrites its index, even to the same value.
  const newStatus = entries.some(({ event }) => event.type.startsWith('run.'));
  const { numUpdatedRows } = await writer.db
    .updateTable('runs')
    .set({ ...progressColumns(state), ...(newStatus && statusColumns(state)), ...(wake && { wake_seq: state.seq }) })
    .where('id', '=', state.id)
    .where('seq', '=', state.seq - entries.length)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n) return false;
  await appendEvents(writer, state, entries);
  return true;
}
