import type { Migration } from 'kysely';
import type { RunEvent } from '../../run/events.ts';
import { openQuestion, ownQuestion } from '../../run/questions.ts';
import { abandonedBy } from '../../run/rewind.ts';
import { advance, newState, type RunState } from '../../run/state.ts';
import type { Database } from '../schema.ts';
import { createTable, KEY, TEXT, USER_NAME } from './tables.ts';

async function replay(db: Database, runId: string): Promise<RunState> {
  const journal = db.selectFrom('events').select(['seq', 'type', 'at', 'data']).where('run_id', '=', runId);
  const rows = await journal.orderBy('seq').execute();
  const [created, ...events] = rows.map((row) => ({ ...row, data: JSON.parse(row.data) }) as RunEvent);
  const isAbandoned = abandonedBy(events.filter((event) => event.type === 'run.rewound'));
  const state = newState(runId, created as RunEvent<'run.created'>);
  for (const event of events) advance(state, event, isAbandoned(event.seq));
  return state;
}

/** Appends a sub-agent's open question to its root's journal again, now with the question's id. */
async function surface(db: Database, child: RunState): Promise<void> {
  const question = ownQuestion(child);
  const { rootId } = child.setup;
  const root = await db.selectFrom('runs').select(['seq', 'updated_at']).where('id', '=', rootId).executeTakeFirst();
  if (!question || !root) return;
  const data = JSON.stringify({ childId: child.id, reason: 'answer', question: { ...question, from: child.id } });
  const seq = root.seq + 1;
  await db
    .insertInto('events')
    .values({ run_id: rootId, seq, type: 'child.waiting', at: root.updated_at, data })
    .execute();
  await db.updateTable('runs').set({ seq }).where('id', '=', rootId).execute();
}

/** Gives the questions that are already open their ids, and shows those of paused runs. */
async function nameOpenQuestions(db: Database): Promise<void> {
  const runs = await db
    .selectFrom('runs')
    .select(['id', 'parent_id', 'progress'])
    .where((eb) => eb('status', '=', 'paused').or('reason', '=', 'answer'))
    .execute();
  for (const { id, parent_id } of runs) if (parent_id) await surface(db, await replay(db, id));
  for (const { id, progress } of runs) {
    const named = JSON.stringify({ ...JSON.parse(progress), question: openQuestion(await replay(db, id)) });
    await db.updateTable('runs').set({ progress: named }).where('id', '=', id).execute();
  }
}

export const answers: Migration = {
  async up(db) {
    await createTable(db.schema, 'receipts', {
      key: KEY,
      request_hash: TEXT,
      id: TEXT,
      salt: TEXT,
      answer: 'text',
      user_name: USER_NAME,
      run_id: 'text references runs (id) on delete cascade',
      created_at: TEXT,
    });
    await db.schema.createIndex('receipts_by_run').on('receipts').columns(['run_id', 'created_at']).execute();
    await nameOpenQuestions(db);
  },
};
