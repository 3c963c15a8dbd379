import { readFileSync, rmSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { z } from 'zod';
import { decideApproval } from '../../src/core/run/approvals.ts';
import { openCalls } from '../../src/core/run/conversation.ts';
import { pauseRun, receiveMessage, resumeRun } from '../../src/core/run/lifecycle.ts';
import { Problem } from '../../src/core/run/problem.ts';
import { awaitsApproval } from '../../src/core/run/steps.ts';
import { builtIn } from '../../src/core/tools/tool.ts';
import { openBench } from '../support/bare-run.ts';
import { scratchFolder, writeFiles } from '../support/helpers.ts';
import { apiError, call, callTool, complete, startModel, together } from '../support/model.ts';

const PERSON = { kind: 'person', name: 'owner' };
const folder = scratchFolder();
const sent = [];
const send = builtIn({
  name: 'send',
  description: 'Sends.',
  input: z.object({}),
  effect: 'external',
  run: (_, { idempotencyKey }) => ({ summary: `Sent as number ${sent.push(idempotencyKey)}.` }),
});
let model;
let bench;
beforeAll(async () => {
  model = await startModel({ window: 20_000 });
  bench = await openBench(folder, model, [send]);
  writeFiles(bench.root, { 'small.md': 'small', 'large.md': 'word\n'.repeat(5000), 'nul.bin': '\0' });
});
afterEach(() => jest.restoreAllMocks());
afterAll(async () => {
  model.stop();
  await bench.store.close();
  rmSync(folder, { recursive: true });
});

const anyCall = fc.constantFrom(
  ...['small.md', 'large.md', 'large.md', 'nul.bin', 'missing.md'].map((path) => call('read_file', { path })),
  call('write_file', { path: 'out.md', content: 'half a pair \ud83d' }),
  call('ask_user', { question: 'Well?' }),
  call('no_such_tool'),
  callTool('sleep', { seconds: 1000 }),
  callTool('send'),
  complete(),
);
const anyReply = fc.oneof(
  { weight: 8, arbitrary: fc.array(anyCall, { maxLength: 4 }).map((calls) => together(...calls)) },
  fc.record({
    calls: anyCall.map(({ calls }) => calls),
    stop: fc.constantFrom(
      'max_tokens',
      'refusal',
      'pause_turn',
      'end_turn',
      'model_context_window_exceeded',
      'schema_enforcement_failed',
    ),
  }),
  fc.constantFrom(
    { content: [] },
    { drop: true },
    apiError(529, 'overloaded_error'),
    apiError(401, 'authentication_error'),
    apiError(400, 'invalid_request_error', 'prompt is too long'),
    apiError(400, 'invalid_request_error', 'bound to a different conversation'),
  ),
);
const anyHappening = fc.oneof(
  {
    weight: 10,
    arbitrary: fc.record({ is: fc.constant('step'), reply: anyReply, messageMeanwhile: fc.nat(5).map((n) => n === 0) }),
  },
  fc.record({ is: fc.constant('step'), reply: anyReply, crashAt: fc.integer({ min: 1, max: 3 }) }),
  {
    weight: 4,
    arbitrary: fc.record({ is: fc.constant('attend'), decision: fc.constantFrom('approve', 'approve', 'deny') }),
  },
  fc.record({ is: fc.constant('reset'), which: fc.nat() }),
  fc.record({ is: fc.constantFrom('message', 'pause') }),
);

test('every sequence of replies, faults, messages, decisions, resets and compactions yields requests that the API accepts', async () => {
  const seen = new Set();
  const property = fc.asyncProperty(fc.array(anyHappening, { minLength: 30, maxLength: 60 }), async (happenings) => {
    let current;
    const run = await bench.begin(
      async () => {
        if (current.messageMeanwhile) await say();
        return current.reply;
      },
      { ask: ['write_file'] },
    );
    const say = () => run.update((tx) => receiveMessage(tx, 'A word \udc00.', PERSON));
    const actions = {
      step: run.step,
      message: say,
      pause: () => run.update((tx) => pauseRun(tx, 'person', 'Paused.', { by: PERSON })),
      async reset({ which }) {
        const positions = [
          0,
          ...(await bench.store.events.page(run.id, { types: ['model.replied'] })).map(({ seq }) => seq),
        ];
        await run.reset(positions[which % positions.length]);
      },
      attend: ({ decision }) =>
        run.update((tx) => {
          const held = openCalls(tx.state.conversation).findLast(awaitsApproval);
          if (['paused', 'failed'].includes(tx.state.statusInfo.status)) resumeRun(tx, PERSON);
          else if (held) decideApproval(tx, held.approval.id, { decision }, PERSON);
          else receiveMessage(tx, 'Go on.', PERSON);
        }),
    };
    for (current of happenings) {
      await actions[current.is](current).catch((error) => {
        if (!(error instanceof Problem && error.status === 409)) throw error;
      });
    }

    expect(model.refusals).toEqual([]);
    expect(new Set(sent).size).toBe(sent.length);
    const state = await run.state();
    expect(await bench.store.journal.readAt(run.id, state.seq)).toEqual(state);
    for await (const { type } of bench.store.events.scan(run.id)) seen.add(type);
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 80) });
  expect([...seen]).toEqual(
    expect.arrayContaining([
      'context.compacted',
      'context.repaired',
      'run.rewound',
      'approval.decided',
      'model.retrying',
    ]),
  );
});

test.each([1, 2, 3])('an edit happens exactly once when write %d to the journal is lost', async (crashAt) => {
  writeFiles(bench.root, { 'count.md': 'x' });
  const run = await bench.begin([call('edit_file', { path: 'count.md', old: 'x', new: 'xx' })]);
  await run.step();
  await run.step({ crashAt });
  expect((await run.step()).kind).toBe('act');
  expect(readFileSync(`${bench.root}/count.md`, 'utf8')).toBe('xx');
  expect((await run.state()).conversation.latest.calls[0].result.status).toBe('ok');
});

test('a message from turns that a rewind took back outlives a compaction, word for word', async () => {
  const read = call('read_file', { path: 'small.md' });
  const full = apiError(400, 'invalid_request_error', 'prompt is too long');
  const run = await bench.begin(({ step, attempt }) => (step === 2 && attempt === 1 ? full : read));
  await run.step();
  await run.update((tx) => receiveMessage(tx, 'Use euros.', PERSON));
  await run.reset(0);
  while (!(await run.state()).conversation.recap) await run.step();
  const afterwards = JSON.stringify(run.requests.at(-1).body.messages);
  expect(afterwards).toMatch(/A summary\.[^]*Use euros\./);
  expect(afterwards).not.toContain('rewound');
});

test('a run that was away is told for how long, and which of its files changed', async () => {
  writeFiles(bench.root, { 'kept.md': 'same', 'changed.md': 'before' });
  const run = await bench.begin([
    together(call('read_file', { path: 'kept.md' }), call('read_file', { path: 'changed.md' })),
    complete(),
  ]);
  for (let step = 0; step < 3; step += 1) await run.step();
  writeFiles(bench.root, { 'changed.md': 'after' });
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 3 * 86_400_000);
  await run.step();
  expect(run.requests[1].heard).toMatch(/away for 3 days\..* 1 file that you used changed.*\n- changed\.md$/);
});
