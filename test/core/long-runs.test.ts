import { afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import sharp from 'sharp';
import { fitted } from '../../src/core/model/transcript.ts';
import { useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { apiError, call, complete, together } from '../support/model.ts';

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
const pdf = (words) => `%PDF-1.4 ${words}`;
const mediaIn = ({ body }) =>
  [...JSON.stringify(body.messages).matchAll(/"media_type":"(.*?)"/g)].map(([, type]) => type);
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

describe('media that the API does not take', () => {
  beforeAll(async () => {
    app.write(
      'good.png',
      await sharp({ create: { width: 9, height: 9, channels: 3, background: 'red' } })
        .png()
        .toBuffer(),
    );
    app.write('long.pdf', pdf('page '.repeat(60_000)));
    for (const name of ['good', 'bad', 'worse']) app.write(`${name}.pdf`, pdf(name));
  });

  test('a PDF that is too long is left out alone, with the reason and no compaction', async () => {
    const run = await app.run([read('good.png'), together(read('long.pdf'), read('good.pdf')), complete()]);
    expect(run.requests[2].results.map(({ text }) => text)).toEqual([
      expect.stringMatching(/^error \(media_refused\)[^]*too long for your context window/),
      expect.stringMatching(/^ok/),
    ]);
    expect(mediaIn(run.requests[2])).toEqual(['image/png', 'application/pdf']);
    expect(await app.events(run, 'context.compacted')).toEqual([]);
  });

  test('a model that reads it again and again is stopped', async () => {
    const run = await app.begin(() => read('long.pdf'));
    expect(await app.until(run, 'paused')).toMatchObject({ reason: 'guard', turns: 5 });
  });

  test('a PDF that leaves no room for a reply is left out once a compaction has not helped', async () => {
    const full = { ...complete(), stop: 'model_context_window_exceeded' };
    const run = await app.run([read('good.pdf'), (request) => (mediaIn(request).length > 0 ? full : complete())]);
    expect(run.requests.at(-1).heard).toContain('too long for your context window');
    expect(await app.events(run, 'context.compacted')).toHaveLength(1);
  });

  test.each([
    [
      ['good.png', 'bad.pdf', 'good.pdf'],
      ['image/png', 'application/pdf'],
    ],
    [['bad.pdf', 'worse.pdf', 'good.png'], ['image/png']],
  ])('of %j, only those that are not valid are left out', async (paths, kept) => {
    const refusal = apiError(400, 'invalid_request_error', 'The PDF specified was not valid.');
    const isBad = ({ body }) => ['bad', 'worse'].some((name) => JSON.stringify(body).includes(btoa(pdf(name))));
    const unlessBad = (reply) => (request) => (isBad(request) ? refusal : reply);
    const run = await app.run([together(...paths.map(read)), unlessBad(read('small/0')), unlessBad(complete())]);
    expect(mediaIn(run.requests.at(-1))).toEqual(kept);
    expect(run.requests.at(-2).heard).toMatch(/media_refused[^]*was not valid/);
  });

  test('a refusal that leaving out every one does not mend fails the run', async () => {
    const refusal = apiError(400, 'invalid_request_error', 'Bad image.');
    const run = await app.begin([together(read('good.png'), read('good.pdf')), refusal]);
    expect((await app.until(run, 'failed')).error.code).toBe('model_request');
    expect(run.requests).toHaveLength(5);
  });
});

test('the repeat guard remembers what a compaction took out', async () => {
  const run = await app.begin(() => ({ ...read('large/0'), usage: { input_tokens: 39_000 } }));
  expect(await app.until(run, 'paused')).toMatchObject({ reason: 'guard', turns: 5 });
  expect(await app.events(run, 'context.compacted')).toHaveLength(4);
});

describe('a summary that the model did not finish', () => {
  afterEach(() => {
    app.model.aside = () => 'A summary.';
  });

  test.each(['max_tokens', 'refusal'])('is paid for, asked for once more, and never used: %s', async (stop) => {
    app.model.aside = () => ({ text: 'Half a sum', stop });
    const run = await app.run([read('small/0'), { ...read('small/1'), usage: { input_tokens: 39_000 } }, complete()]);
    const [{ data }] = await app.events(run, 'context.compacted');
    expect(data.recap).toContain('Page 0.');
    expect(data.recap).not.toContain('Half a sum');
    expect(await app.events(run, 'model.discarded')).toHaveLength(2);
    expect(run.final.usage.outputTokens).toBe(5 * 20);
  });
});
