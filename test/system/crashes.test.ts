import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { apiError, call, complete, gate } from '../support/model.ts';

Runtime.install({ logger: new DefaultLogger('ERROR') });
const app = useApp({ files: { 'agents/careful.md': '---\nask: [write_file]\n---\n' } });
const write = (path) => call('write_file', { path, content: path });
const steps = (run) => run.requests.map(({ step }) => step);
const BAD_KEY = apiError(401, 'authentication_error');

/** Resets to the workflow task that asked for a turn, as "Reset" in Temporal UI does. */
async function resetToTurn({ id }, turn, execution = []) {
  const { events } = JSON.parse(await app.temporal('workflow', 'show', '-w', id, ...execution, '-o', 'json'));
  const asks = events
    .map((event) => event.activityTaskScheduledEventAttributes)
    .filter((activity) => activity?.activityType.name === 'askModel');
  await app.temporal(
    'workflow',
    'reset',
    '-w',
    id,
    ...execution,
    '--event-id',
    asks[turn - 1].workflowTaskCompletedEventId,
    '--reason',
    'test',
  );
}

test.each([
  ['a power cut', () => app.crash()],
  ['the death of the server alone', () => app.signal('SIGKILL')],
  ['SIGTERM', async () => expect(await app.signal('SIGTERM')).toBe(0)],
  [
    "the loss of Temporal's database",
    () => app.crash().then(() => rmSync(join(app.home, 'temporal'), { recursive: true })),
  ],
  [
    'an upgrade of Temporal',
    () => app.crash().then(() => writeFileSync(join(app.home, 'temporal', 'version'), 'older')),
  ],
])('after %s, runs go on from the step that was cut, and an approval keeps its id', async (fault, strike) => {
  const busy = await app.begin([
    write(`${fault} 1`),
    ({ attempt }) => ({ ...complete(), hold: attempt === 1 && gate().opened }),
  ]);
  const parked = await app.begin([write(`${fault} 2`), complete()], { agent: 'careful' });
  const [approval] = await app.approvals(parked);
  await eventually('the second request', () => busy.requests[1]);
  await strike();
  await app.start();
  await app.approve(approval);
  for (const run of [busy, parked]) await app.until(run, 'completed');
  expect([steps(busy), steps(parked), app.has(`${fault} 2`)]).toEqual([[0, 1, 1], [0, 1], true]);
});

test('a step of 0.1.0 that names a tool since renamed carries on and replays, and new steps name no activity after a tool', async () => {
  const reply = gate();
  const run = await app.begin([
    { ...call('read_file', { path: 'agents/careful.md' }), hold: reply.opened },
    complete(),
  ]);
  await eventually('the request', () => run.requests[0]);
  const oldStep = { at: 0, kind: 'act', calls: [{ id: 'toolu_old', label: 'old_name', local: 'old_name' }] };
  const answer = ['--activity-id', '2', '--result', JSON.stringify(oldStep)];
  await app.temporal('activity', 'complete', '-w', run.id, ...answer);
  reply.open();
  await app.temporal('workflow', 'result', '-w', run.id);

  const history = JSON.parse(await app.temporal('workflow', 'show', '-w', run.id, '-o', 'json'));
  const decoded = ({ data }) => JSON.parse(Buffer.from(data, 'base64'));
  const localCalls = history.events.flatMap(({ markerRecordedEventAttributes: marker, userMetadata }) =>
    marker ? [[decoded(marker.details.data.payloads[0]).activity_type, decoded(userMetadata.summary)]] : [],
  );
  expect(localCalls).toEqual([
    ['readJournal', 'Read the journal'],
    ['old_name', 'old_name'],
    ['runTool', 'read_file agents/careful.md'],
    ['runTool', 'complete achieved'],
  ]);
  await Worker.runReplayHistory({ workflowBundle: { codePath: 'dist/workflows.bundle.js' } }, history, run.id);
});

test('a goal taken while Temporal is down starts once it is back', async () => {
  app.killTemporal();
  expect(steps(await app.run([complete()]))).toEqual([0]);
});

test('a run terminated in Temporal fails, and can be resumed', async () => {
  const run = await app.begin([write('terminated.md'), complete()], { agent: 'careful' });
  await app.approvals(run);
  await app.temporal('workflow', 'terminate', '-w', run.id);
  expect((await app.until(run, 'failed')).error.code).toBe('workflow_ended');
  await app.call('runs.resume', { id: run.id });
  await app.approve((await app.approvals(run))[0]);
  await app.until(run, 'completed');
  expect(steps(run)).toEqual([0, 1]);
});

test('a reset asks the model again, tells it what was left behind, and old signals approve nothing', async () => {
  const run = await app.begin(
    [
      call('search_files'),
      ({ attempt }) => write(`try-${attempt}.md`),
      ({ attempt }) => (attempt === 1 ? BAD_KEY : complete()),
    ],
    { agent: 'careful' },
  );
  const [first] = await app.approvals(run);
  await app.call('runs.message', { id: run.id, text: 'Use euros.' });
  await app.temporal(
    'workflow',
    'signal',
    '-w',
    run.id,
    '--name',
    'decide',
    '--input',
    JSON.stringify({ approvalId: first.id, decision: 'approve' }),
  );
  await app.until(run, 'failed');

  await resetToTurn(run, 2);
  const [second] = await app.approvals(run);
  expect(run.requests.at(-1).heard).toMatch(/rewound[^]*changed these files.*\n- try-1\.md[^]*Use euros/);
  expect([second.input.path, app.has('try-2.md')]).toEqual(['try-2.md', false]);
  await app.approve(second);
  expect(await app.until(run, 'completed')).toMatchObject({ turns: 3, error: null, usage: { outputTokens: 80 } });
  expect(await app.events(run, 'run.rewound')).toMatchObject([{ data: { afterTurn: 1 } }]);
});

test('a reset closes the call under way, and can go to the first turn or back to an abandoned branch', async () => {
  const look = ({ attempt }) => call('search_files', { glob: `attempt-${attempt}` });
  const run = await app.begin([look, look, ({ attempt }) => ({ ...complete(), hold: attempt === 1 && gate().opened })]);
  await eventually('the third request', () => run.requests[2]);
  const [{ data: original }] = await app.events(run, 'run.claimed');

  await resetToTurn(run, 1);
  await run.requests[2].closed;
  await app.until(run, 'completed');
  await resetToTurn(run, 3, ['-r', original.execution]);
  await eventually('the last request', () => run.requests[6]);
  expect(steps(run)).toEqual([0, 1, 2, 0, 1, 2, 2]);
  expect(JSON.stringify(run.requests[6].body.messages)).not.toContain('attempt-2');
  await app.until(run, 'completed');
});
