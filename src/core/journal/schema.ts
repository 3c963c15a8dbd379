import type { Generated, Kysely } from 'kysely';
import type { Approval } from '../run/approvals.ts';
import type { EventType, RunEvent } from '../run/events.ts';
import type { Status } from '../run/run.ts';
import type { RunState } from '../run/state.ts';
import type { ReceiptTables } from './receipts.ts';

/**
 * The core's tables. A feature adds its own with `db.withTables`. JSON is stored as text, because the prompt cache depends on the order of keys, and times as
 * ISO 8601 text, so that SQLite and PostgreSQL run the same queries.
 */
export interface Tables extends ReceiptTables {
  /** The journal: the only record. `runs`, `run_metadata` and `approvals` are written with it, as indexes. */
  events: { run_id: string; seq: number; type: EventType; call_id: string | null; at: string; data: string };
  runs: {
    id: string;
    seq: number;
    status: Status;
    reason: string | null;
    error_code: string | null;
    agent: string;
    user_name: string;
    scope: string | null;
    parent_id: string | null;
    root_id: string;
    trial_id: string | null;
    /** The run's `key` while it is unfinished. It is unique. */
    held_key: string | null;
    idempotency_key: string | null;
    request_hash: string | null;
    /** Set while the workflow is owed a wake signal: the seq of the event that needs it. */
    wake_seq: number | null;
    created_at: string;
    updated_at: string;
    progress: string;
    /** Set while a call to the model is under way: the most that it can cost. */
    reserved_usd: number | null;
  };
  /** The workers of a shared store that are alive. */
  workers: { id: string; heartbeats: number };
  run_metadata: { run_id: string; name: string; value: string };
  approvals: { id: string; run_id: string; seq: number; status: Approval['status']; created_at: string };
  grants: {
    id: string;
    reach: 'run' | 'agent';
    covers: string;
    tool_print: string;
    run_id: string;
    agent: string;
    user_name: string;
    scope: string | null;
    granted_by: string;
    created_at: string;
  };
  outbox: {
    id: string;
    run_id: string;
    seq: number;
    /** The event's time. It only orders the rows. */
    due_at: string;
    reaction: string | null;
    failures: Generated<number>;
    /** A row is left alone for `hold_ms` from this time, which is by the store's clock. */
    held_at: Generated<number>;
    hold_ms: Generated<number>;
  };
  /** What is too large or too binary for an event: long results, images and PDFs. */
  attachments: { run_id: string; hash: string; bytes: Buffer };
}

export type Database<Own = unknown> = Kysely<Tables & Own>;

/** Keeps a table in step with the journal, inside the transaction that appends the event. */
export type Projection = (db: Database, state: RunState, event: RunEvent) => Promise<unknown> | undefined;
