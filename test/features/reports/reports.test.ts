import { expect, test } from '@jest/globals';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { apiError, call, callTool, complete, together } from '../../support/model.ts';

const app = useApp({
  files: {
    'a.md': 'A.',
    'agents/clerk.md': '---\nask: [write_file]\n---\nFile things.',
    'agents/fax.md': 'Send faxes.',
    'agents/twin.md': 'Be forked and evaluated.',
    'agents/rated.md': 'Be rated.',
  },
});
const read = call('read_file', { path: 'a.md' });
const plan = (...steps) => call('update_plan', { steps: steps.map(([title, status]) => ({ title, status })) });
const counted = (filter, wanted) =>
  eventually('statistics', async () => {
    const total = await app.call('stats.total', filter);
    return Object.entries(wanted).every(([name, value]) => total[name] === value) && total;
  });

test('a report and the statistics tell what a run did, wasted and was denied', async () => {
  const run = await app.begin(
    [
      plan(['Read', 'active'], ['Send', 'pending']),
      together(read, call('read_file', { path: 'gone.md' })),
      read,
      call('write_file', { path: 'b.md', content: 'B.' }),
      plan(['Read', 'done'], ['Explain', 'done']),
      complete('Read only.', 'partial', { confidence: 0.4 }),
    ],
    { agent: 'clerk' },
  );
  await app.deny((await app.approvals(run))[0]);
  const { usage } = await app.until(run, 'completed');

  const report = await app.call('runs.report', { id: run.id });
  expect(report).toMatchObject({
    status: 'completed',
    turns: 6,
    confidence: 0.4,
    usage,
    totals: { calls: 7, failed: 1, wasted: 2, denied: 1 },
    failedCalls: [{ label: 'read_file gone.md', code: 'not_found', turn: 2 }],
    wastedCalls: [{ wasted: 'failed' }, { wasted: 'repeated', turn: 3 }],
    deniedCalls: [{ tool: 'write_file' }],
    plan: {
      revisions: 1,
      steps: [
        { title: 'Read', status: 'done', foreseen: true, calls: 4 },
        { title: 'Explain', status: 'done', foreseen: false },
        { title: 'Send', status: 'dropped', foreseen: true },
      ],
    },
  });
  expect(report.path[2]).toMatchObject({ thought: 'Let me see.', calls: [{ label: 'read_file a.md' }] });
  expect(report.usdByPurpose.turns).toBeCloseTo(usage.usd, 9);

  const total = await counted({ agent: 'clerk' }, { runs: 1 });
  expect(total).toMatchObject({ partial: 1, successRate: 0, meanTurns: 6, wastedRate: 2 / 7, denied: 1 });
  expect((await app.call('stats.agents', { agent: 'clerk' })).data).toMatchObject([{ agent: 'clerk', ...total }]);
  expect((await app.call('stats.timeline', { agent: 'clerk' })).data).toEqual([
    { start: `${report.endedAt.slice(0, 10)}T00:00:00.000Z`, ...total },
  ]);
  const tools = await app.call('stats.tools', { agent: 'clerk', limit: 1 });
  expect(tools.data).toMatchObject([{ tool: 'read_file', runs: 1, calls: 3, failed: 1, wastedRate: 2 / 3 }]);
  const rest = await app.call('stats.tools', { agent: 'clerk', cursor: tools.next });
  expect(rest.data.map(({ tool }) => tool)).toEqual(['update_plan', 'complete', 'write_file']);
  expect(await app.call('stats.total', { agent: 'clerk', since: '2999-01-01' })).toMatchObject({ runs: 0, usd: 0 });
});

test('a failed run has a report, and counts in its own scope', async () => {
  const run = await app.begin([read, apiError(400, 'invalid_request_error')], { scope: 'acme' });
  const { error } = await app.until(run, 'failed');
  expect(await app.call('runs.report', { id: run.id })).toMatchObject({ status: 'failed', error, turns: 1 });
  await counted({ scope: 'acme' }, { runs: 1, failed: 1 });
  expect(await app.call('stats.total', { scope: 'other' })).toMatchObject({ runs: 0 });
});

test('unmet requests are grouped, and one that is met later is dropped', async () => {
  const steps = (query) => [call('find_tools', { query }), complete('No fax.', 'blocked'), complete()];
  const first = await app.run(steps('Zzyzx!'), { agent: 'fax' });
  const second = await app.run(steps('zzyzx'), { agent: 'fax' });
  await counted({ agent: 'fax' }, { blocked: 2 });
  expect((await app.call('stats.unmet', { agent: 'fax' })).data).toMatchObject([
    { kind: 'tool_search', text: 'zzyzx', count: 2, runId: second.id },
    { kind: 'blocked', text: second.goal, detail: 'No fax.', count: 1 },
    { kind: 'blocked', text: first.goal },
  ]);

  await app.call('runs.message', { id: second.id, text: 'Post it instead.' });
  await counted({ agent: 'fax' }, { runs: 2, achieved: 1 });
  expect((await app.call('stats.unmet', { agent: 'fax', kind: 'blocked' })).data).toMatchObject([{ runId: first.id }]);
});

test('feedback is journalled without reopening the run, and the newest rating counts', async () => {
  const { id } = await app.run([complete()], { agent: 'rated' });
  await app.call('runs.feedback', { id, rating: 'good' });
  await app.call('runs.feedback', { id, rating: 'bad', comment: 'Too long.' });
  expect(await app.call('runs.report', { id })).toMatchObject({
    status: 'completed',
    feedback: [{ rating: 'good' }, { rating: 'bad', comment: 'Too long.', by: { name: 'owner' } }],
  });
  await counted({ agent: 'rated' }, { good: 0, bad: 1 });
  await expect(app.call('runs.feedback', { id, rating: 'so-so' })).rejects.toMatchObject({ status: 400 });
  await expect(app.call('runs.feedback', { id: 'run_none', rating: 'bad' })).rejects.toMatchObject({ status: 404 });
});

test('a fork counts for its own work, and a trial leaves no statistic and no memory', async () => {
  const trial = app.model.script([callTool('remember', { text: 'Learnt in a trial.' }), complete()]);
  app.write('evals/twin/learns.yaml', `goal: ${trial.goal}\nexpect: { outcome: achieved }`);
  await app.cli(['eval', 'twin', '--repeats', '1']);
  expect(trial.requests[1].heard).toMatch(/^ok: Remembered/);
  expect(JSON.stringify(await app.call('memories.list'))).not.toContain('Learnt in a trial.');

  const { id } = await app.run([read, read, complete()], { agent: 'twin' });
  const fork = await app.until(await app.call('runs.fork', { id, afterTurn: 2 }), 'completed');
  expect(await app.call('runs.report', { id: fork.id })).toMatchObject({
    forkedFrom: id,
    version: fork.version,
    totals: { calls: 1, wasted: 0 },
    path: [{ inherited: true }, { inherited: true }, { inherited: false }],
  });
  expect(await counted({ agent: 'twin' }, { calls: 4 })).toMatchObject({ runs: 2, wasted: 1, meanTurns: 2 });
});
