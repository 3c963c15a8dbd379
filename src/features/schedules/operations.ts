import { z } from 'zod';
import { getRun, RunView, scopeFor } from '../../core/operations/access.ts';
import { requestIdOf } from '../../core/operations/idempotency.ts';
import { loadAgent } from '../../core/operations/load-agent.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageOf, toPage } from '../../core/operations/paging.ts';
import { assertKnownTools, checkLimits, runOfKey } from '../../core/operations/start-run.ts';
import { hasRole, reachesScope } from '../../core/run/actor.ts';
import { forbidden, notFound, Problem } from '../../core/run/problem.ts';
import { startScheduled, withSchedule } from './launch.ts';
import { schedulesIn } from './queries.ts';
import { type Bounds, joinBounds, Launch, Schedule, ScheduleRequest } from './schedule.ts';
import { timetableIn } from './timetable.ts';

const LAUNCHES_SHOWN = 10;

const newScheduleId = (context: OperationContext): string => `sch_${requestIdOf(context).toLowerCase()}`;

const OneSchedule = z.strictObject({ id: Id });

const ScheduleView = Schedule.extend({
  nextTimes: z.array(z.string()).nullable().describe('In UTC. Empty while paused; null while Temporal is away.'),
  launches: z.array(Launch).describe('What became of its latest times, newest first.'),
});
type ScheduleView = z.output<typeof ScheduleView>;

type Changes<Shape extends z.ZodRawShape> = {
  [Name in keyof Shape]: z.ZodOptional<Shape[Name] extends z.ZodDefault<infer Inner> ? Inner : Shape[Name]>;
};

/** Every field optional and with no default, so that one left out stays as it is. */
function changesTo<Shape extends Record<string, z.ZodType>>(shape: Shape): Changes<Shape> {
  const fields = Object.entries(shape).map(([name, field]) => {
    const bare = field instanceof z.ZodDefault ? (field.unwrap() as z.ZodType) : field;
    return [name, field.description ? bare.optional().describe(field.description) : bare.optional()];
  });
  return Object.fromEntries(fields);
}

async function viewOf(context: OperationContext, schedule: Schedule): Promise<ScheduleView> {
  const timetable = timetableIn(context.temporal);
  const [nextTimes, launches] = await Promise.all([
    schedule.paused ? [] : timetable.nextTimes(schedule).catch(() => null),
    schedulesIn(context).launches(schedule.id, { limit: LAUNCHES_SHOWN }),
  ]);
  return { ...schedule, nextTimes, launches };
}

async function findSchedule(context: OperationContext, id: string): Promise<Schedule> {
  const schedule = await schedulesIn(context).find(id);
  if (!schedule || !reachesScope(context.caller, schedule.scope)) throw notFound('schedule', id);
  return schedule;
}

function changeSchedule<Result>(
  context: OperationContext,
  id: string,
  change: (schedule: Schedule) => Promise<Result>,
): Promise<Result> {
  return withSchedule(context, id, async () => {
    const schedule = await findSchedule(context, id);
    if (schedule.user === context.caller.user || hasRole(context.caller, 'approver')) return change(schedule);
    throw forbidden(`The schedule belongs to ${schedule.user}, so this needs the role approver.`);
  });
}

async function boundsAfter({ store, caller }: OperationContext, bounds?: Bounds): Promise<Bounds | undefined> {
  if (!caller.agent?.runId) return bounds;
  const { setup, limits, guardState } = await store.journal.read(caller.agent.runId);
  const { allow, ask, approvalSeconds, metadata, unattended } = setup;
  const { restricted } = guardState;
  return joinBounds(bounds, { allow, ask, limits, approvalSeconds, metadata, unattended, restricted });
}

/** Temporal is written first, since it validates the cron. `syncSchedules` repairs a crash between the two writes. */
async function save(context: OperationContext, schedule: Schedule, previous?: Schedule): Promise<ScheduleView> {
  const timetable = timetableIn(context.temporal);
  await timetable.put(schedule);
  if ((await timetable.nextTimes(schedule)).length === 0 && schedule.cron !== previous?.cron) {
    await (previous ? timetable.put(previous) : timetable.remove(schedule.id));
    throw new Problem('invalid_input', 'cron: that time never comes.');
  }
  await schedulesIn(context).save(schedule);
  return viewOf(context, schedule);
}

/** Whoever defines or changes a schedule becomes its user, so its runs never get someone else's rights. */
async function define(context: OperationContext, draft: Omit<Schedule, 'user' | 'updatedAt'>): Promise<Schedule> {
  await loadAgent(context, draft.agent);
  assertKnownTools(context, draft);
  checkLimits(context, draft.limits);
  const bounds = await boundsAfter(context, draft.bounds);
  return { ...draft, bounds, user: context.caller.user, updatedAt: new Date().toISOString() };
}

function setPaused(context: OperationContext, id: string, paused: boolean): Promise<ScheduleView> {
  return changeSchedule(context, id, (schedule) =>
    save(context, { ...schedule, paused, updatedAt: new Date().toISOString() }, schedule),
  );
}

async function trigger(context: OperationContext, id: string, started?: string): Promise<RunView> {
  const schedule = await findSchedule(context, id);
  const runId = started ?? (await startScheduled(context, schedule, new Date().toISOString()));
  const run = await getRun(context, runId);
  await schedulesIn(context).recordLaunch(id, { at: run.createdAt, outcome: 'started', runId, reason: null });
  return run;
}

const CHANGING = { input: OneSchedule, output: ScheduleView, effect: 'external', role: 'member' } as const;

export const scheduleOperations = [
  defineOperation({
    name: 'schedules.create',
    description: 'Start a run with a goal again and again, at the times of a cron expression: daily, weekly, hourly.',
    route: 'POST /v1/schedules',
    status: 201,
    ...CHANGING,
    input: ScheduleRequest,
    async handler(request, context) {
      const id = newScheduleId(context);
      const scope = scopeFor(context, request.scope);
      const schedule = await define(context, { id, ...request, scope, createdAt: new Date().toISOString() });
      return withSchedule(context, id, () => save(context, schedule));
    },
    async recall(_, context) {
      const id = newScheduleId(context);
      return (await schedulesIn(context).find(id)) && viewOf(context, await findSchedule(context, id));
    },
  }),
  defineOperation({
    name: 'schedules.list',
    description: 'List schedules, newest first, with their next times and latest launches.',
    route: 'GET /v1/schedules',
    input: z.strictObject(PageInput),
    output: pageOf(ScheduleView),
    effect: 'read',
    role: 'viewer',
    async handler({ limit, cursor }, context) {
      const found = await schedulesIn(context).list({ visibleTo: context.caller, before: cursor, limit: limit + 1 });
      const page = toPage(found, limit, ({ id }) => id);
      return { ...page, data: await Promise.all(page.data.map((schedule) => viewOf(context, schedule))) };
    },
  }),
  defineOperation({
    name: 'schedules.get',
    description: 'Get a schedule, with its next times and latest launches.',
    route: 'GET /v1/schedules/:id',
    input: OneSchedule,
    output: ScheduleView,
    effect: 'read',
    role: 'viewer',
    handler: async ({ id }, context) => viewOf(context, await findSchedule(context, id)),
  }),
  defineOperation({
    name: 'schedules.launches',
    description: "List what became of each of a schedule's times, newest first: a run, a skip or a failure.",
    route: 'GET /v1/schedules/:id/launches',
    input: OneSchedule.extend(PageInput),
    output: pageOf(Launch),
    effect: 'read',
    role: 'viewer',
    async handler({ id, limit, cursor }, context) {
      await findSchedule(context, id);
      const launches = await schedulesIn(context).launches(id, { limit: limit + 1, before: cursor });
      return toPage(launches, limit, ({ at }) => at);
    },
  }),
  defineOperation({
    name: 'schedules.update',
    description: 'Change some fields of a schedule. Its runs then have your rights.',
    route: 'PATCH /v1/schedules/:id',
    ...CHANGING,
    input: OneSchedule.extend(changesTo(ScheduleRequest.omit({ scope: true }).shape)),
    handler: (changes, context) =>
      changeSchedule(context, changes.id, async (previous) =>
        save(context, await define(context, { ...previous, ...changes }), previous),
      ),
  }),
  defineOperation({
    name: 'schedules.pause',
    description: 'Stop a schedule from starting runs until it is resumed.',
    route: 'POST /v1/schedules/:id/pause',
    ...CHANGING,
    handler: ({ id }, context) => setPaused(context, id, true),
  }),
  defineOperation({
    name: 'schedules.resume',
    description: 'Let a paused schedule start runs again, from its next time on.',
    route: 'POST /v1/schedules/:id/resume',
    ...CHANGING,
    handler: ({ id }, context) => setPaused(context, id, false),
  }),
  defineOperation({
    name: 'schedules.trigger',
    description: "Start a schedule's run now, with your own rights, even while it is paused.",
    route: 'POST /v1/schedules/:id/trigger',
    status: 201,
    ...CHANGING,
    output: RunView,
    handler: ({ id }, context) => withSchedule(context, id, () => trigger(context, id)),
    async recall({ id }, context) {
      const runId = await runOfKey(context);
      return runId ? withSchedule(context, id, () => trigger(context, id, runId)) : undefined;
    },
  }),
  defineOperation({
    name: 'schedules.delete',
    description: 'Delete a schedule. The runs that it has started stay.',
    route: 'DELETE /v1/schedules/:id',
    ...CHANGING,
    output: z.object({ id: z.string() }),
    handler: ({ id }, context) =>
      changeSchedule(context, id, async () => {
        await timetableIn(context.temporal).remove(id);
        await schedulesIn(context).remove(id);
        return { id };
      }),
  }),
] as const;
