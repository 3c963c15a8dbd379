import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { cronExpressions } from '../../../src/features/schedules/schedule.ts';
import { timetableIn } from '../../../src/features/schedules/timetable.ts';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { call, callTool, complete } from '../../support/model.ts';

const app = useApp({ files: { 'agents/brief.md': 'Be brief.' } });
const create = (steps, request) => app.call('schedules.create', { goal: app.model.script(steps).goal, ...request });
const launched = ({ id }, outcome, count = 1) =>
  eventually(`${count} ${outcome}`, async () => {
    const found = (await app.call('schedules.launches', { id })).data.filter((launch) => launch.outcome === outcome);
    return found.length >= count && found;
  });
const inBerlin = (time) =>
  new Date(time).toLocaleString('en-GB', {
    timeZone: 'Europe/Berlin',
    weekday: 'short',
    hour: '2-digit',
    minute: '2-digit',
  });

test('a schedule shows its next times in its zone, and changes only in what is named', async () => {
  const { id, ...made } = await create([], {
    cron: ' 0  16 * * fri',
    timezone: 'europe/berlin',
    agent: 'brief',
    overlap: 'skip',
  });
  expect(made.timezone).toBe('Europe/Berlin');
  expect(made.nextTimes.map(inBerlin)).toEqual(Array(5).fill('Fri 16:00'));

  expect(await app.call('schedules.pause', { id })).toMatchObject({ paused: true, nextTimes: [] });
  expect(await app.call('schedules.update', { id, cron: '30 9 * * 1' })).toMatchObject({
    agent: 'brief',
    overlap: 'skip',
    paused: true,
  });
  await expect(app.call('schedules.update', { id, cron: '0 0 31 2 *' })).rejects.toThrow(/never comes/);
  expect((await app.call('schedules.resume', { id })).nextTimes.map(inBerlin)[0]).toBe('Mon 09:30');

  await app.call('schedules.delete', { id });
  await expect(app.call('schedules.get', { id })).rejects.toMatchObject({ status: 404 });
  await expect(app.temporal('schedule', 'describe', '-s', id)).rejects.toThrow();
});

test.each([
  [{ cron: 'every Friday' }, /^cron: /],
  [{ cron: '0 0 16 * * 5' }, /^cron: /],
  [{ cron: '61 * * * *' }, /^cron: /],
  [{ cron: '0 0 31 2 *' }, /^cron: .*never/],
  [{ cron: '@every 0s' }, /^cron: /],
  [{ cron: '@daily', timezone: 'Mars/Olympus' }, /^timezone: /],
  [{ cron: '@daily', ask: ['wrte_file'] }, /^ask: /],
])('%j is refused, and leaves nothing', async (request, message) => {
  await expect(create([], request)).rejects.toMatchObject({ status: 400, message: expect.stringMatching(message) });
  expect((await app.call('schedules.list')).data).toEqual([]);
});

describe('when the clocks change', () => {
  const year = new Date().getUTCFullYear() + 1;
  const inZone = (timeZone) => (time) => new Date(time).toLocaleTimeString('en-GB', { timeZone, timeStyle: 'short' });
  /** A cron for next year's first Sunday on or after a day. */
  const onSunday = (time, first, month) => {
    const sunday = first + ((7 - new Date(Date.UTC(year, month - 1, first)).getUTCDay()) % 7);
    return `0 ${time} ${sunday} ${month} * ${year}`;
  };

  test.each([
    ['Europe/Berlin', onSunday('30 2', 25, 3), ['03:00']],
    ['Europe/Berlin', onSunday('30 2', 25, 10), ['02:30']],
    ['Europe/Berlin', onSunday('30 1-3', 25, 3), ['01:30', '03:00', '03:30']],
    ['Europe/Berlin', onSunday('30 *', 25, 3), ['00:30', '01:30', '03:30', '04:30', '05:30']],
    ['America/New_York', onSunday('30 2', 8, 3), ['03:00']],
    ['America/New_York', onSunday('30 1', 1, 11), ['01:30']],
    ['America/New_York', onSunday('30 *', 1, 11), ['00:30', '01:30', '01:30', '02:30', '03:30']],
    ['Australia/Lord_Howe', onSunday('15 2', 1, 10), ['02:30']],
  ])('in %s, "%s" comes at %j', async (timezone, cron, times) => {
    const { id, nextTimes } = await create([], { cron, timezone });
    await app.call('schedules.delete', { id });
    expect(nextTimes.map(inZone(timezone))).toEqual(times);
  });

  test('a schedule that 0.1.0 gave to Temporal is mended by the first sync, and left alone by the next', async () => {
    const timing = { id: 'sch_earlier', cron: onSunday('30 2', 25, 3), timezone: 'Europe/Berlin', paused: false };
    const connection = await Connection.connect({ address: `127.0.0.1:${app.temporalPort}` });
    const client = new Client({ connection });
    const handle = await client.schedule.create({
      scheduleId: timing.id,
      spec: { cronExpressions: [timing.cron], timezone: timing.timezone },
      action: { type: 'startWorkflow', workflowType: 'launchSchedule', taskQueue: 'earlier' },
      state: { note: `Dogged keeps this as: ${timing.cron} in ${timing.timezone}` },
    });
    const timetable = timetableIn({ client, namespace: 'default', taskQueue: 'earlier' });
    expect(await timetable.nextTimes(timing)).toEqual([]);
    await timetable.put(timing);
    expect((await timetable.nextTimes(timing)).map(inZone(timing.timezone))).toEqual(['03:00']);
    const { lastUpdatedAt } = (await handle.describe()).info;
    await timetable.put(timing);
    expect((await handle.describe()).info.lastUpdatedAt).toEqual(lastUpdatedAt);
    await handle.delete();
    await connection.close();
  });

  test.each([
    ['Europe/Berlin', '*/20 * * * *', [0, 20, 40]],
    ['Europe/London', '@hourly', [0]],
    ['Asia/Kolkata', '0 * * * *', [30]],
  ])('in %s, "%s" keeps its pace through the night when summer time ends', async (timezone, cron, minutes) => {
    const { id: scheduleId } = await create([], { cron, timezone, paused: true });
    const connection = await Connection.connect({ address: `127.0.0.1:${app.temporalPort}` });
    const midnight = Date.UTC(2027, 9, 31) / 1000;
    const range = { startTime: { seconds: midnight - 1 }, endTime: { seconds: midnight + 3 * 3600 - 1 } };
    const found = await connection.workflowService.listScheduleMatchingTimes({
      namespace: 'default',
      scheduleId,
      ...range,
    });
    await connection.close();
    await app.call('schedules.delete', { id: scheduleId });
    expect(found.startTime.map(({ seconds }) => (Number(seconds) / 60) % 60)).toEqual([
      ...minutes,
      ...minutes,
      ...minutes,
    ]);
  });

  test('one run starts on each of the two nights', async () => {
    const timezone = 'America/New_York';
    const spring = await create([complete()], { cron: onSunday('30 2', 8, 3), timezone });
    const autumn = await create([complete()], { cron: onSunday('30 1', 1, 11), timezone });
    const range = ['--start-time', `${year}-01-01T00:00:00Z`, '--end-time', `${year}-12-31T00:00:00Z`];
    for (const { id } of [spring, autumn]) {
      await app.temporal('schedule', 'backfill', '-s', id, '--overlap-policy', 'AllowAll', ...range);
    }
    expect(await launched(spring, 'started')).toMatchObject([{ at: spring.nextTimes[0] }]);
    const [{ reason }] = await launched(autumn, 'skipped');
    expect(await launched(autumn, 'started')).toMatchObject([{ runId: /run_\w+/.exec(reason)[0] }]);
    for (const { id } of [spring, autumn]) await app.call('schedules.delete', { id });
  });
});

test('a day of the month and a weekday mean either, as in cron', () => {
  expect(cronExpressions('0 9 1 * MON')).toEqual(['0 9 * * MON', '0 9 1 * *']);
  expect(cronExpressions('0 9 */2 * MON')).toHaveLength(1);
});

test('each time leaves a record: a run, a skip while that is unfinished, or a failure', async () => {
  const schedule = await create([call('ask_user', { question: 'Send it?' }), complete()], {
    cron: '@every 1s',
    overlap: 'skip',
    agent: 'brief',
  });
  const [{ runId, at }] = await launched(schedule, 'started');
  expect(await app.until({ id: runId }, 'waiting')).toMatchObject({
    user: 'owner',
    parentId: null,
    metadata: { scheduleId: schedule.id, scheduledAt: at },
  });
  expect((await launched(schedule, 'skipped'))[0].reason).toContain(runId);
  rmSync(join(app.workspace, 'agents/brief.md'));
  await app.call('runs.cancel', { id: runId });
  expect((await launched(schedule, 'failed'))[0].reason).toContain('brief');
  await app.call('schedules.delete', { id: schedule.id });
  expect((await app.call('runs.list', { metadata: [`scheduleId:${schedule.id}`] })).data).toHaveLength(1);
});

test("an agent is asked, and its schedule's runs are held to what it was", async () => {
  const job = app.model.script([
    call('shell', { command: 'true' }),
    call('write_file', { path: 'x.md', content: 'x' }),
  ]);
  const run = await app.begin(
    [
      callTool('schedules.create', {
        goal: job.goal,
        cron: '@yearly',
        limits: { usd: 50 },
        metadata: { customer: 'b' },
      }),
      complete(),
    ],
    {
      tools: ['schedules.create', 'write_file'],
      ask: ['write_file'],
      limits: { usd: 2 },
      metadata: { customer: 'a' },
      approvalSeconds: 600,
    },
  );
  await app.approve((await app.approvals(run))[0]);
  await app.until(run, 'completed');
  const [{ id }] = (await app.call('schedules.list')).data;
  const triggered = await app.call('schedules.trigger', { id });
  expect((await app.approvals(triggered))[0]).toMatchObject({ tool: 'write_file', expiresAt: expect.any(String) });
  expect(triggered.metadata).toMatchObject({ customer: 'a', scheduleId: id });
  expect([triggered.limits.usd, job.requests[1].heard]).toEqual([2, expect.stringContaining('not_allowed')]);
});

test("schedules outlive Temporal's database, and each time starts one run", async () => {
  const schedule = await create([complete()], { cron: '@every 1s' });
  await launched(schedule, 'started');
  await app.crash();
  rmSync(join(app.home, 'temporal'), { recursive: true });
  await app.start();
  await launched(schedule, 'started', (await launched(schedule, 'started')).length + 2);
  await app.call('schedules.pause', { id: schedule.id });
  const { data } = await app.call('runs.list', { metadata: [`scheduleId:${schedule.id}`] });
  expect(new Set(data.map(({ metadata }) => metadata.scheduledAt)).size).toBe(data.length);
});
