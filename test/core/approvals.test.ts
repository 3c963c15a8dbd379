import { expect, test } from '@jest/globals';
import { useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { call, complete, together } from '../support/model.ts';

const app = useApp({ files: { 'agents/careful.md': '---\r\nask: write_file, edit_file\r\n---\r\nAsk first.' } });
const write = (path, content = 'new\n') => call('write_file', { path, content });
const careful = (steps, more) => app.begin(steps, { agent: 'careful', ...more });
const signal = ({ id }, input) =>
  app.temporal('workflow', 'signal', '-w', id, '--name', 'decide', '--input', JSON.stringify(input));

test('an approval shows a diff, takes only a valid edit, tells the model, and is settled once', async () => {
  app.write('offer.md', 'old\n');
  const run = await careful([write('offer.md', '90%\n'), complete()]);
  const [approval] = await app.approvals(run);
  expect(approval.preview).toMatch(/^--- a\/offer\.md[^]*\n-old\n\+90%/);
  expect(await app.until(run, 'waiting')).toMatchObject({ reason: 'approval' });
  await expect(app.approve(approval, { input: { path: 'offer.md' } })).rejects.toMatchObject({
    status: 400,
    message: expect.stringContaining('content'),
  });

  const edit = { input: { path: 'offer.md', content: '10%' } };
  const outcomes = await Promise.allSettled([1, 2, 3].map(() => app.approve(approval, edit)));
  expect(outcomes.map((outcome) => outcome.reason?.status ?? 200).sort((a, b) => a - b)).toEqual([200, 409, 409]);
  await app.until(run, 'completed');
  expect(app.read('offer.md')).toBe('10%');
  expect(run.requests[1].heard).toMatch(/approver changed the input[^]*10%/);
  expect(await app.events(run, 'approval.decided')).toMatchObject([
    { data: { by: { kind: 'person', name: 'owner' } } },
  ]);
});

test('all approvals of a turn are open together, and the calls still run in order', async () => {
  const run = await careful([
    together(write('one.md', 'a'), call('edit_file', { path: 'one.md', old: 'a', new: 'b' }), write('two.md')),
    complete(),
  ]);
  const [first, second, third] = await app.approvals(run, 3);
  await app.deny(third, 'Not needed.');
  await app.approve(second);
  expect(app.has('one.md')).toBe(false);
  await app.approve(first);
  await app.until(run, 'completed');
  expect([app.read('one.md'), app.has('two.md')]).toEqual(['b', false]);
  expect(run.requests[1].results[2]).toMatchObject({
    is_error: true,
    text: expect.stringMatching(/^denied[^]*Not needed/),
  });
});

test('a result sent with a call that is then denied, or a question, does not stand', async () => {
  const early = complete('Too early.');
  const ask = call('ask_user', { question: 'Which one?' });
  const run = await careful([together(write('denied.md'), early), together(ask, early), complete('No.', 'blocked')]);
  await app.deny((await app.approvals(run))[0], 'Not now.');
  await eventually('the question', async () => (await app.events(run, 'tool.waiting')).length > 0);
  await app.call('runs.message', { id: run.id, text: 'Neither.' });
  expect((await app.until(run, 'completed')).result.outcome).toBe('blocked');
});

test('a file changed after its preview is not overwritten', async () => {
  const run = await careful([write('race.md'), complete('No.', 'blocked')]);
  const [approval] = await app.approvals(run);
  app.write('race.md', 'typed by a person');
  await app.approve(approval);
  await app.until(run, 'completed');
  expect(app.read('race.md')).toBe('typed by a person');
  expect(run.requests[1].heard).toContain('file_changed');
});

test('a Temporal signal decides by the same rules, and a bad one changes nothing', async () => {
  const run = await careful([write('signalled.md'), complete()]);
  const [{ id: approvalId }] = await app.approvals(run);
  for (const bad of ['yes', { approvalId, decision: 'approve', input: { path: 1 } }]) await signal(run, bad);
  await eventually('both refusals', async () => (await app.events(run, 'signal.refused')).length === 2);
  await signal(run, { approvalId, decision: 'approve' });
  await app.until(run, 'completed');
  expect(await app.events(run, 'approval.decided')).toMatchObject([{ data: { by: { kind: 'temporal' } } }]);
});

test('a deadline denies, and an unattended run is denied at once', async () => {
  for (const [more, reason] of [
    [{ approvalSeconds: 0.2 }, 'deadline'],
    [{ unattended: true }, 'unattended'],
  ]) {
    const run = await app.run([write('late.md'), complete('No.', 'blocked')], { agent: 'careful', ...more });
    expect(run.requests[1].heard).toContain(reason);
  }
  expect(app.has('late.md')).toBe(false);
});

test('a cancel withdraws what is open', async () => {
  const run = await careful([write('never.md')]);
  const [approval] = await app.approvals(run);
  await app.call('runs.cancel', { id: run.id });
  await app.until(run, 'cancelled');
  await expect(app.approve(approval)).rejects.toMatchObject({ status: 409 });
  expect((await app.call('approvals.list', { runId: run.id })).data).toEqual([]);
});

test('a request can narrow the tools and add approvals', async () => {
  const run = await app.begin([together(write('no.md'), call('search_files')), complete('No.', 'blocked')], {
    tools: ['search_files'],
    ask: ['search_*'],
  });
  await app.approve((await app.approvals(run))[0]);
  await app.until(run, 'completed');
  expect(run.requests[0].body.tools.map(({ name }) => name)).not.toContain('write_file');
  expect(run.requests[1].results.map(({ text }) => text.split(':')[0])).toEqual(['error (not_allowed)', 'ok']);
});

test('an edit that points a call at a protected path asks again', async () => {
  const run = await careful([write('plain.md'), complete()]);
  await app.approve((await app.approvals(run))[0], { input: { path: 'context.md', content: 'x' } });
  const [again] = await app.approvals(run);
  expect([again.reasons[0], app.has('context.md')]).toEqual(['context.md steers later runs.', false]);
  await app.deny(again);
});

test('a grant lasts for its run or its agent, never covers a protected path, and can be revoked', async () => {
  const run = await careful([write('g1.md'), write('g2.md'), write('.envrc'), complete()]);
  await app.approve((await app.approvals(run))[0], { remember: 'run' });
  const [guarded] = await app.approvals(run);
  expect([guarded.input.path, app.has('g2.md')]).toEqual(['.envrc', true]);
  await app.deny(guarded);

  const next = await careful([write('g3.md'), complete()]);
  await app.approve((await app.approvals(next))[0], { remember: 'agent' });
  await app.run([write('g4.md'), complete()], { agent: 'careful' });
  await app.approvals(await careful([write('g5.md')], { ask: ['write_file'] }));

  const grant = (await app.call('grants.list', { agent: 'careful' })).data.find(({ reach }) => reach === 'agent');
  await app.call('grants.revoke', { id: grant.id });
  await app.approvals(await careful([write('g6.md')]));
  expect(['g4.md', 'g5.md', 'g6.md'].map(app.has)).toEqual([true, false, false]);
});
