import type { EventType, RunEvent } from '../run/events.ts';
import { parseJson } from '../run/json.ts';
import type { Database } from './schema.ts';

export interface EventQuery<Types extends EventType> {
  after?: number;
  /** The last seq to include. */
  through?: number;
  types?: Types[];
  callId?: string;
  limit?: number;
  newestFirst?: boolean;
}

const PAGE = 500;

export type EventReader = ReturnType<typeof createEventReader>;

export function createEventReader(db: Database) {
  async function page<Types extends EventType = EventType>(
    runId: string,
    { after = 0, through, types, callId, limit, newestFirst }: EventQuery<Types> = {},
  ): Promise<RunEvent<Types>[]> {
    let query = db
      .selectFrom('events')
      .select(['seq', 'type', 'at', 'data'])
      .where('run_id', '=', runId)
      .where('seq', '>', after);
    if (through !== undefined) query = query.where('seq', '<=', through);
    if (types) query = query.where('type', 'in', types);
    if (callId !== undefined) query = query.where('call_id', '=', callId);
    const rows = await query
      .orderBy('seq', newestFirst ? 'desc' : 'asc')
      .limit(limit ?? PAGE)
      .execute();
    return rows.map((row) => ({ ...row, data: parseJson(row.data) })) as never;
  }

  return {
    page,
    /** Every match, oldest first, holding one page in memory at a time. */
    async *scan<Types extends EventType = EventType>(
      runId: string,
      query: Omit<EventQuery<Types>, 'limit' | 'newestFirst'> = {},
    ): AsyncGenerator<RunEvent<Types>> {
      for (let after = query.after; ; ) {
        const events = await page(runId, { ...query, after });
        yield* events;
        if (events.length < PAGE) return;
        after = events.at(-1)?.seq;
      }
    },
  };
}
