import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import type { OperationContext } from '../../core/operations/operation.ts';
import { RunRequest, startRun } from '../../core/operations/start-run.ts';
import { Problem } from '../../core/run/problem.ts';
import { UNFINISHED } from '../../core/run/run.ts';
import { schedulesIn } from './queries.ts';
import { type Launch, type Schedule, withinBounds } from './schedule.ts';
import { timetableIn } from './timetable.ts';

/** Runs `work` while nothing else changes or launches the schedule. */
export function withSchedule<Result>({ store }: Core, id: string, work: () => Promise<Result>): Promise<Result> {
  return store.locks.hold(`schedule ${id}`, work);
}

/** Starts a run of the schedule as the context's caller, and returns its id. */
export function startScheduled(context: OperationContext, schedule: Schedule, at: string): Promise<string> {
  const request = z.object(RunRequest.shape).parse({ ...schedule, scope: schedule.scope ?? undefined });
  const tags = { scheduleId: schedule.id, scheduledAt: at };
  return startRun(context, request, {
    adjust(setup) {
      const bounded = withinBounds(setup, schedule.bounds);
      return { ...bounded, metadata: { ...bounded.metadata, ...tags } };
    },
  });
}

async function launch(core: Core, schedule: Schedule, at: string, signal: AbortSignal): Promise<Launch> {
  const { store } = core;
  const timetable = timetableIn(core.temporal);
  const { id, user, scope } = schedule;
  const started = (runId: string): Launch => ({ at, outcome: 'started', runId, reason: null });
  const skipped = (reason: string): Launch => ({ at, outcome: 'skipped', runId: null, reason });

  const runFor = async (scheduledAt: string): Promise<string | undefined> =>
    (await store.runs.ids({ user, scope, metadata: Object.entries({ scheduledAt, scheduleId: id }) }))[0];

  const earlier = await runFor(at);
  if (earlier) return started(earlier);
  const twin = await timetable.twinOf(schedule, at);
  const twinsRun = twin && (await runFor(twin));
  if (twinsRun) return skipped(`The clock passes this time twice, and ${twinsRun} was started for it.`);
  if (await timetable.hasComeAgain(id, at)) return skipped('Dogged was not running then, and a later time has come.');
  if (schedule.overlap === 'skip') {
    const [unfinished] = await store.runs.ids({ scope, status: UNFINISHED, metadata: [['scheduleId', id]] });
    if (unfinished) return skipped(`${unfinished} was still unfinished.`);
  }
  try {
    const context = { ...core, caller: await core.rightsOf(user), signal, idempotencyKey: `${id} ${at}` };
    return started(await startScheduled(context, schedule, at));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { at, outcome: 'failed', runId: null, reason: error.message };
  }
}

/** Handles one firing of a schedule. It is idempotent: it starts at most one run, and records the outcome. */
export function launchScheduled(core: Core, id: string, at: string, signal: AbortSignal): Promise<void> {
  const schedules = schedulesIn(core);
  return withSchedule(core, id, async () => {
    const schedule = await schedules.find(id);
    if (!schedule) await timetableIn(core.temporal).remove(id);
    else if (!schedule.paused) await schedules.recordLaunch(id, await launch(core, schedule, at, signal));
  });
}

/** Makes Temporal's schedules match the store's, after a crash or a lost Temporal database. */
export async function syncSchedules(core: Core): Promise<void> {
  const schedules = schedulesIn(core);
  for (const { id } of await schedules.list()) {
    await withSchedule(core, id, async () => {
      const schedule = await schedules.find(id);
      if (schedule) await timetableIn(core.temporal).put(schedule);
    }).catch((error) =>
      core.log.warn({ scheduleId: id, err: error }, 'A schedule could not be given to Temporal yet.'),
    );
  }
}
