import { expect, test } from '@jest/globals';
import { fitted } from '../src/model/transcript.ts';
import { useApp } from './support/app.ts';
import { eventually } from './support/helpers.ts';
import { apiError, call, complete, together } from './support/model.ts';

const page = (index, size) => `Page ${index}. ${'word '.repeat(size / 5)}`;
const app = useApp({
  window: 40_000,
  files: Object.fromEntries(
    Array.from({ length: 200 }, (_, i) => [
      [`small/${i}`, page(i, 2000)],
      [`large/${i}`, page(i, 35_000)],
    ]).flat(),
  ),
});
const read = (path) => call('read_file', { path });
const limits = { turns: 1000, usd: 1000 };

test('a long run is compacted rarely, hands over to a new execution, loses no message, and can still be reset', async () => {
  const plan = call('update_plan', { steps: [{ title: 'Read every page', status: 'active' }] });
  const run = await app.begin(
    async ({ step, attempt }) => {
      if (attempt === 1 && step % 20 === 1) await app.call('runs.message', { id: run.id, text: `Note ${step}.` });
      if (step === 0) return plan;
      return step < 200 && attempt === 1 ? read(`small/${step}`) : complete(`Attempt ${attempt}.`);
    },
    { limits },
  );
  await app.until(run, 'completed', { seconds: 110 });
  expect(run.requests).toHaveLength(201);
  const compactions = await app.events(run, 'context.compacted');
  expect(compactions.length).toBeGreaterThan(1);
  expect(compactions.length).toBeLessThan(8);
  const last = JSON.stringify(run.requests.at(-1).body.messages);
  for (const kept of [run.goal, 'Read every page', 'A summary.', 'Note 1.', 'Note 181.', 'Page 199.'])
    expect(last).toContain(kept);
  expect(last).not.toContain('Page 5.');

  const [first, ...later] = await app.events(run, 'run.claimed');
  expect(later.length).toBeGreaterThan(0);
  const inFirst = ['-w', run.id, '-r', first.data.execution];
  const { events } = JSON.parse(await app.temporal('workflow', 'show', ...inFirst, '-o', 'json'));
  const tenth = events.flatMap((event) => event.activityTaskScheduledEventAttributes ?? [])[9];
  await app.temporal(
    'workflow',
    'reset',
    ...inFirst,
    '--event-id',
    tenth.workflowTaskCompletedEventId,
    '--reason',
    'test',
  );
  await eventually('the request after the reset', () => run.requests[201]);
  expect(JSON.stringify(run.requests[201].body.messages)).toMatch(/Page 5\.[^]*rewound[^]*Note 181\./);
  expect(await app.until(run, 'completed')).toMatchObject({ turns: 10, result: { summary: 'Attempt 2.' } });
});

test('one turn whose results overflow the window is kept, cut, with the way to the rest', async () => {
  const run = await app.run([together(...[0, 1, 2, 3, 4, 5].map((i) => read(`large/${i}`))), complete()]);
  expect(run.requests[1].results.map(({ text }) => text)).toEqual(
    Array(6).fill(expect.stringMatching(/Page \d[^]*read_result/)),
  );
});

test.each([
  apiError(400, 'invalid_request_error', 'prompt is too long: 9 tokens > 8 maximum'),
  { ...complete(), stop: 'model_context_window_exceeded' },
])('the context is compacted when the API says that it is full: %#', async (full) => {
  const run = await app.run([read('small/0'), read('small/1'), ({ attempt }) => (attempt === 1 ? full : complete())]);
  expect(await app.events(run, 'context.compacted')).toHaveLength(1);
});

test('a long goal does not cause a compaction every turn', async () => {
  const run = await app.run([read('small/0'), read('small/1'), complete()], { goal: 'long '.repeat(24_500) });
  expect(await app.events(run, 'context.compacted')).toEqual([]);
});

test('a long message does not crowd a short one out of the summary', () => {
  expect(fitted(['Use euros.', 'long '.repeat(1000)], 500)).toMatch(/^Use euros\.\nlong/);
});

test('a goal that cannot fit fails with the cause', async () => {
  const run = await app.begin([complete()], { goal: 'long '.repeat(40_000) });
  expect((await app.until(run, 'failed')).error.code).toBe('context_overflow');
});
