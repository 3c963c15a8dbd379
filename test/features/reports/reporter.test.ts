import { expect, test } from '@jest/globals';
import { NO_USAGE } from '../../../src/core/run/usage.ts';
import { Report } from '../../../src/features/reports/report.ts';
import { reportFrom } from '../../../src/features/reports/reporter.ts';
import { runSetup } from '../../support/run-setup.ts';

const person = { kind: 'person', name: 'owner' };

/** Builds a journal in which each turn makes one call and costs 1 USD. */
function journal() {
  const events = [];
  let turn = 0;
  const add = (type, data) => events.push({ seq: events.length + 1, type, at: '2026-01-01T00:00:00.000Z', data });
  add('run.created', runSetup('run_1'));
  return {
    add,
    call(tool, input = {}, { effect = 'read', ...result } = {}) {
      const id = `call_${events.length}`;
      add('model.replied', {
        turn: ++turn,
        saw: events.length,
        content: [{ type: 'tool_use', id, name: tool, input }],
        calls: [{ id, tool, label: tool, effect }],
        usage: { ...NO_USAGE, usd: 1 },
      });
      return add('tool.finished', { callId: id, tool, status: 'ok', summary: 'Fine.', ms: 1, ...result });
    },
    report: () => Report.parse(reportFrom('run_1', events)),
  };
}

test('looking again is waste only while nothing has changed', () => {
  const { call, add, report } = journal();
  const look = () => call('read_file', { path: 'a', limit: 1 });
  look();
  call('read_file', { limit: 1, path: 'a' });
  call('read_file', { path: 'a', limit: 1 }, { text: 'Other text.' });
  call('write_file', {}, { effect: 'write', changes: [{ path: 'b', before: null, after: null }] });
  look();
  call('sleep');
  look();
  add('message.received', { text: 'Look again.', by: person });
  look();
  call('send', {}, { effect: 'external' });
  call('send', {}, { effect: 'external' });
  call('send', { to: 1 }, { status: 'denied' });
  call('send', { to: 2 }, { status: 'error', code: 'not_run' });
  call('send', { to: 3 }, { status: 'unknown' });
  expect(report().wastedCalls.map(({ turn }) => turn)).toEqual([2, 10]);
  expect(report().totals).toMatchObject({ calls: 12, wasted: 2, denied: 1, failed: 1 });
});

test("a fork shows the turns that it copied, and is not charged with them or with the source's rating", () => {
  const { call, add, report } = journal();
  call('read_file', {}, { status: 'error' });
  add('guard.triggered', { guard: 'repeat', action: 'notice', text: 'Again.' });
  add('feedback.given', { rating: 'bad', by: person });
  add('run.forked', { from: 'run_0', afterTurn: 1 });
  call('search_files');
  expect(report()).toMatchObject({
    forkedFrom: 'run_0',
    turns: 1,
    usage: { usd: 1 },
    usdByPurpose: { turns: 1 },
    totals: { calls: 1, failed: 0, guards: 0 },
    feedback: [],
    path: [{ inherited: true }, { inherited: false }],
  });
});

test('rewound turns are marked and still paid for, and their plan is forgotten', () => {
  const { call, add, report } = journal();
  const toSeq = call('read_file');
  call('update_plan');
  add('plan.updated', { steps: [{ title: 'Forgotten', status: 'active' }] });
  add('run.rewound', { afterTurn: 1, toSeq, notice: 'Rewound.' });
  call('read_file');
  expect(report()).toMatchObject({ turns: 3, usage: { usd: 3 }, totals: { wasted: 0 }, plan: { steps: [] } });
  expect(report().path.map(({ abandoned }) => abandoned)).toEqual([false, true, false]);
});

test('the report of 10,000 turns is small, and its counts are whole', () => {
  const { call, report } = journal();
  for (let turn = 0; turn < 10_000; turn++) call(`made_up_${turn}`, {}, { status: 'error', code: 'unknown_tool' });
  const made = report();
  expect(made).toMatchObject({ omittedTurns: 9800, tools: [{ tool: '(unknown)', calls: 10_000, wasted: 10_000 }] });
  expect([made.path[0].turn, made.path.at(-1).turn]).toEqual([1, 10_000]);
  expect(JSON.stringify(made).length).toBeLessThan(100_000);
});

test('a search for tools counts as empty by what it lists, whatever its summary says', () => {
  const { call, report } = journal();
  const summary = 'No tool matches. Try other words once, or tell the user what is missing.';
  call('find_tools', { query: 'as in 0.1.0' }, { summary, text: 'This run has these kinds of tools:\n- Memory.' });
  call('find_tools', { query: 'reworded' }, { summary: 'Nothing.' });
  call('find_tools', { query: 'found' }, { text: '{"name":"send_email"}' });
  call('find_tools', { query: 'failed' }, { status: 'error', code: 'tool_failed' });
  expect(report().emptySearches).toEqual(['as in 0.1.0', 'reworded']);
});
