import type { Core } from '../../core/core.ts';
import type { PageQuery } from '../../core/journal/pages.ts';
import type { Caller } from '../../core/run/actor.ts';
import { parseJson } from '../../core/run/json.ts';
import { storedJson } from '../../core/run/redaction.ts';
import type { Launch, Schedule } from './schedule.ts';

const LAUNCHES_KEPT = 1000;

type ScheduleTables = {
  schedules: { id: string; scope: string | null; data: string };
  schedule_launches: { schedule_id: string; at: string; data: string };
};

export function schedulesIn({ store }: Core) {
  const [db, redact] = [store.db.withTables<ScheduleTables>(), store.redact];
  const schedules = db.selectFrom('schedules').select('data');
  const launchesOf = (id: string) =>
    db.selectFrom('schedule_launches').where('schedule_id', '=', id).orderBy('at', 'desc');
  const parsed = <Value>(rows: { data: string }[]): Value[] => rows.map(({ data }) => parseJson(data));

  return {
    find: async (id: string): Promise<Schedule | undefined> =>
      parsed<Schedule>(await schedules.where('id', '=', id).execute())[0],
    /** Newest first, starting below the id `before`. */
    async list({ visibleTo, before, limit }: Partial<PageQuery> & { visibleTo?: Caller } = {}): Promise<Schedule[]> {
      let query = schedules.orderBy('id', 'desc');
      const scopes = visibleTo?.scopes;
      if (scopes) query = query.where((eb) => eb.or(scopes.map((name) => eb('scope', '=', name))));
      if (before) query = query.where('id', '<', before);
      return parsed(await (limit ? query.limit(limit) : query).execute());
    },
    async save(schedule: Schedule): Promise<void> {
      const row = { id: schedule.id, scope: schedule.scope, data: storedJson(schedule, redact) };
      await db
        .insertInto('schedules')
        .values(row)
        .onConflict((conflict) => conflict.column('id').doUpdateSet(row))
        .execute();
    },
    async remove(id: string): Promise<void> {
      await db.deleteFrom('schedules').where('id', '=', id).execute();
    },
    /** A second record for the same time is ignored. */
    async recordLaunch(id: string, launch: Launch): Promise<void> {
      await db
        .insertInto('schedule_launches')
        .values({ schedule_id: id, at: launch.at, data: storedJson(launch, redact) })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      const newestDropped = launchesOf(id).select('at').limit(1).offset(LAUNCHES_KEPT);
      await db.deleteFrom('schedule_launches').where('schedule_id', '=', id).where('at', '<=', newestDropped).execute();
    },
    /** Newest first, starting below the time `before`. */
    async launches(id: string, { limit, before }: PageQuery): Promise<Launch[]> {
      const query = launchesOf(id).select('data').limit(limit);
      return parsed(await (before ? query.where('at', '<', before) : query).execute());
    },
  };
}
