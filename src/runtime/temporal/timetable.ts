import { ScheduleNotFoundError, type ScheduleOptions } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { Problem } from '../../domain/problem.ts';
import { cronExpressions, type Timing } from '../../domain/schedule.ts';
import type { Timetable } from '../../operations/background.ts';
import { ask, GRPC, grpcError } from './background.ts';
import type { Temporal } from './connect.ts';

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

export function createTimetable({ client, namespace, taskQueue }: Temporal): Timetable {
  function optionsOf({ id, cron, timezone, paused }: Timing) {
    return {
      spec: { cronExpressions: cronExpressions(cron), timezone },
      action: { type: 'startWorkflow', workflowType: 'launchSchedule', taskQueue, args: [id], workflowId: id },
      // Temporal would skip in silence, so every time reaches the launcher, which decides and keeps a record.
      policies: { overlap: 'ALLOW_ALL', catchupWindow: '35 days' },
      state: { paused, note: `Dogged keeps this as: ${cron} in ${timezone}` },
    } satisfies Omit<ScheduleOptions, 'scheduleId'>;
  }

  async function put(timing: Timing): Promise<void> {
    const options = optionsOf(timing);
    const handle = client.schedule.getHandle(timing.id);
    const present = await handle.describe().catch(ifNoSchedule);
    if (!present) {
      await client.schedule.create({ ...options, scheduleId: timing.id });
      return;
    }
    // Temporal gives a cron expression back in another form, so the note says what it was given.
    const { note, paused } = present.state;
    const isCurrent = note === options.state.note && paused === timing.paused && present.action.taskQueue === taskQueue;
    if (!isCurrent) await handle.update(() => options);
  }

  async function timesBetween(scheduleId: string, from: number, to: number): Promise<unknown[]> {
    const range = { startTime: msToTs(from), endTime: msToTs(to) };
    return (await client.workflowService.listScheduleMatchingTimes({ namespace, scheduleId, ...range })).startTime;
  }

  return {
    put: (timing) => ask(client, () => put(timing).catch(refuseCron)),
    remove: (id) => ask(client, () => client.schedule.getHandle(id).delete().catch(ifNoSchedule)),
    async nextTimes(id) {
      const { info } = await ask(client, () => client.schedule.getHandle(id).describe(), SHOWING_PATIENCE_MS);
      return info.nextActionTimes.slice(0, TIMES_SHOWN).map((time) => time.toISOString());
    },
    async hasComeAgain(id, at) {
      const due = Date.parse(at);
      return Date.now() - due > LATE_MS && (await timesBetween(id, due + 1, Date.now())).length > 0;
    },
  };
}
