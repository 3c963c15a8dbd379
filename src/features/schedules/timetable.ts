import {
  type CalendarSpec,
  type ScheduleDescription,
  ScheduleNotFoundError,
  type ScheduleOptions,
} from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { Problem } from '../../core/run/problem.ts';
import { ask, GRPC, grpcError, type Temporal } from '../../core/temporal/client.ts';
import { isForSetHours, makeUpCalendars } from './calendars.ts';
import { sharesMinutesWithUtc, twinOf } from './clock-changes.ts';
import { cronExpressions, type Timing } from './schedule.ts';

const TIMES_SHOWN = 5;
const SHOWING_PATIENCE_MS = 5000;
/** A launch later than this was held up by more than a busy worker. */
const LATE_MS = 50_000;

function ifNoSchedule(error: unknown): undefined {
  if (error instanceof ScheduleNotFoundError) return undefined;
  throw error;
}

function refuseCron(error: unknown): never {
  const details = error instanceof TypeError ? error.message : grpcError(error, GRPC.invalidArgument)?.details;
  throw details ? new Problem('invalid_input', `cron: ${details}`) : error;
}

const EVERY_HOUR = /^(@hourly|\S+( \*){4}|\S+ \S+( \*){5})$/;

/** From Greenwich eastwards, Temporal loses times in and after the hour that the clock repeats. UTC has no such hour. */
function inUtcWhereSame(timing: Timing): Timing {
  const isSame = EVERY_HOUR.test(timing.cron) && sharesMinutesWithUtc(timing.timezone, Date.now());
  return isSame ? { ...timing, timezone: 'UTC' } : timing;
}

const commentsOf = (calendars: CalendarSpec[]): string => calendars.flatMap(({ comment }) => comment || []).join();

const runsAtSetHours = ({ spec }: ScheduleDescription): boolean => spec.calendars?.some(isForSetHours) ?? false;

/** In some zones Temporal fires twice in a repeated hour. The launcher skips the second time, so it is not listed. */
function timesToCome(schedule: ScheduleDescription, timezone: string): number[] {
  const { nextActionTimes, recentActions } = schedule.info;
  const times = nextActionTimes.map(Number);
  if (!runsAtSetHours(schedule)) return times;
  const all = [...recentActions.map(({ scheduledAt }) => Number(scheduledAt)), ...times];
  return times.filter((time) => {
    const twin = twinOf(timezone, time);
    return twin === undefined || twin > time || !all.includes(twin);
  });
}

/** The Temporal Schedules that mirror the stored ones. Each call throws a 503 if Temporal does not answer. */
export function timetableIn({ client, namespace, taskQueue }: Temporal) {
  function optionsOf({ id, cron, timezone, paused }: Timing, calendars: CalendarSpec[] = []) {
    return {
      spec: { cronExpressions: cronExpressions(cron), calendars, timezone },
      action: { type: 'startWorkflow', workflowType: 'launchSchedule', taskQueue, args: [id], workflowId: id },
      // Temporal would skip overlaps silently, so every firing reaches the launcher, which decides and records it.
      policies: { overlap: 'ALLOW_ALL', catchupWindow: '35 days' },
      state: { paused, note: `Dogged keeps this as: ${cron} in ${timezone}` },
    } satisfies Omit<ScheduleOptions, 'scheduleId'>;
  }

  async function put(timing: Timing): Promise<void> {
    const options = optionsOf(timing);
    const handle = client.schedule.getHandle(timing.id);
    const present = await handle.describe().catch(ifNoSchedule);
    // Temporal returns a cron expression as calendars, so the note records the original.
    const hasCron = present?.state.note === options.state.note;
    if (!present) await client.schedule.create({ ...options, scheduleId: timing.id });
    else if (!hasCron) await handle.update(() => options);

    // Those calendars are Temporal's own parse of the expression, and show whether a skipped time matches it.
    const { spec, state, action } = hasCron ? present : await handle.describe();
    const { calendars = [] } = spec;
    const makeUps = makeUpCalendars(calendars, timing.timezone, new Date());
    const isCurrent =
      commentsOf(calendars) === commentsOf(makeUps) && state.paused === timing.paused && action.taskQueue === taskQueue;
    if (!isCurrent) await handle.update(() => optionsOf(timing, makeUps));
  }

  async function timesBetween(scheduleId: string, from: number, to: number): Promise<unknown[]> {
    const range = { startTime: msToTs(from), endTime: msToTs(to) };
    return (await client.workflowService.listScheduleMatchingTimes({ namespace, scheduleId, ...range })).startTime;
  }

  return {
    /** Creates or replaces one. Throws a `Problem` for a cron expression that Temporal refuses. */
    put: (timing: Timing): Promise<void> => ask(client, () => put(inUtcWhereSame(timing)).catch(refuseCron)),
    remove: (id: string): Promise<void> =>
      ask(client, () => client.schedule.getHandle(id).delete().catch(ifNoSchedule)),
    async nextTimes({ id, timezone }: Timing): Promise<string[]> {
      const schedule = await ask(client, () => client.schedule.getHandle(id).describe(), SHOWING_PATIENCE_MS);
      return timesToCome(schedule, timezone)
        .slice(0, TIMES_SHOWN)
        .map((time) => new Date(time).toISOString());
    },
    /** If the clock shows `at` twice and the schedule should run only once for it, the other of the two instants. */
    async twinOf({ id, timezone }: Timing, at: string): Promise<string | undefined> {
      const twin = twinOf(timezone, Date.parse(at));
      if (twin === undefined || !runsAtSetHours(await client.schedule.getHandle(id).describe())) return undefined;
      return new Date(twin).toISOString();
    },
    /** Whether `at` is long past and the schedule has been due again since. */
    async hasComeAgain(id: string, at: string): Promise<boolean> {
      const due = Date.parse(at);
      return Date.now() - due > LATE_MS && (await timesBetween(id, due + 1, Date.now())).length > 0;
    },
  };
}
