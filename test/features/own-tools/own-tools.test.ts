import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineTool } from '../../../src/features/own-tools/define.ts';
import { createApp, useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { call, callTool, complete } from '../../support/model.ts';

const MODULE = `
import { appendFileSync, readFileSync } from 'node:fs';
import { defineTool, TryAgain, type ToolCall } from 'dogged';
import { z } from 'zod';

const note = (entry: object): void => appendFileSync(new URL('calls.jsonl', import.meta.url), JSON.stringify(entry) + '\\n');
const plain = { description: 'A tool.', input: z.object({}), effect: 'external', preapproved: true } as const;

export const refund = defineTool({
  name: 'refund',
  description: 'Refund an order.',
  input: z.object({ amount: z.number() }),
  output: z.object({ paid: z.number() }),
  examples: [{ amount: 5 }],
  effect: 'external',
  precondition: ({ amount }) => amount > 1000 && 'The order was for 1000.',
  approval: ({ amount }) => amount > 100,
  preview: ({ amount }) => amount + ' to ' + readFileSync(new URL('account', import.meta.url)),
  run({ amount }, { signal, ...call }: ToolCall) {
    note({ amount, ...call });
    return { paid: amount === 13 ? 'a lot' : Math.floor(amount), internal: 'hidden' };
  },
  postcondition: ({ paid }, { amount }) => paid !== amount && 'The sum differs.',
});

let attempts = 0;
const failing = (name: string, fail: () => unknown, more = {}) =>
  defineTool({ ...plain, ...more, name, run: (_, { idempotencyKey }) => (note({ idempotencyKey }), fail()) });

export default [
  failing('stalls', () => new Promise(() => {}), { timeoutSeconds: 0.1 }),
  failing('ponders', () => 'done', { precondition: () => new Promise(() => {}) }),
  failing('waits', () => new Promise(() => {})),
  failing('rejects', () => Promise.reject(new Error('No such order.')), { idempotent: true }),
  failing('flaky', () => (++attempts < 2 ? Promise.reject(new TryAgain('Busy.')) : 'fine'), { idempotent: true }),
  failing('resets', () => Promise.reject(new TypeError('fetch failed', { cause: { code: 'ECONNRESET', message: 'read ECONNRESET' } })), { idempotent: true }),
  defineTool({ ...plain, name: 'sign_in', secrets: ['tulip"9x', undefined], run(_, { addSecret }) {
    addSecret('daisy-session');
    return { password: 'tulip"9x', session: 'daisy-session' };
  } }),
  failing('expires', () => Promise.reject(new Error('daisy-session has expired.'))),
  defineTool({ ...plain, name: 'mail', input: z.object({ to: z.array(z.string()) }), effects: ({ to }) => to.length, run() {} }),
];
`;

describe('a module of tools in the home', () => {
  const app = useApp({ homeFiles: { 'tools.ts': MODULE, account: 'A' }, settings: { toolModules: ['tools.ts'] } });
  const end = complete('Stopped.', 'partial');
  const refund = (amount) => callTool('refund', { amount });
  const callsOf = ({ id }) =>
    readFileSync(join(app.home, 'calls.jsonl'), { encoding: 'utf8', flag: 'a+' })
      .split('\n')
      .filter((line) => line.includes(id))
      .map((line) => JSON.parse(line));

  async function decide(run, step, decision) {
    await eventually(`step ${step}`, () => run.requests[step]);
    const [approval] = await app.approvals(run);
    await app.approve(approval, decision);
    return approval;
  }

  test("is found with its examples, gets the run's context, and has its result checked", async () => {
    const steps = [call('find_tools', { query: 'refunds' }), refund(5000), refund(5), refund(5.5), refund(13), end];
    const run = await app.begin(steps, { metadata: { customer: 'c-1' }, scope: 'shop' });
    await decide(run, 2, { remember: 'run' });
    await app.until(run, 'completed');
    expect(run.requests.slice(1).map(({ results }) => results[0].text)).toEqual([
      expect.stringMatching(/"name":"refund".*"asksApproval":"yes".*"examples":\[\{"amount":5\}\].*"paid"/),
      expect.stringMatching(/^error \(precondition_failed\): The order was for 1000/),
      expect.stringMatching(/^ok[^]*\{"paid":5\}$/),
      expect.stringMatching(/^error \(postcondition_failed\): refund ran, but: The sum differs/),
      expect.stringMatching(/^error \(bad_output\): refund ran/),
    ]);
    const calls = callsOf(run);
    expect(calls[0]).toMatchObject({ runId: run.id, user: 'owner', scope: 'shop', metadata: { customer: 'c-1' } });
    expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(3);
  });

  test('its secrets are hidden, both those that it declares and those that it obtains', async () => {
    const run = await app.run([callTool('sign_in', {}), callTool('expires', {}), end]);
    expect(run.requests[1].heard).toContain('{"password":"[redacted]","session":"[redacted]"}');
    expect(run.requests[2].heard).toContain('[redacted] has expired.');
    expect(JSON.stringify(await app.events(run)) + app.output).not.toMatch(/tulip|daisy/);
    const tool = { name: 'pin', description: 'A tool.', input: z.object({}), effect: 'read', run() {} };
    expect(() => defineTool({ ...tool, secrets: ['1234'] })).toThrow('secrets.0: must have 8 characters');
  });

  test('its own approval binds edited input, and outlasts a grant', async () => {
    const run = await app.begin([refund(5), refund(6), refund(300), end]);
    await decide(run, 0, { input: { amount: 200 }, remember: 'run' });
    expect(await decide(run, 0)).toMatchObject({ input: { amount: 200 }, preview: '200 to A' });
    expect(await decide(run, 2)).toMatchObject({ input: { amount: 300 } });
    await app.until(run, 'completed');
    expect(callsOf(run).map(({ amount }) => amount)).toEqual([200, 6, 300]);
  });

  test('a preview that has changed asks again', async () => {
    const run = await app.begin([refund(5), end]);
    const [approval] = await app.approvals(run);
    writeFileSync(join(app.home, 'account'), 'B');
    await app.approve(approval);
    expect(await app.approvals(run)).toMatchObject([{ preview: '5 to B' }]);
    expect(callsOf(run)).toEqual([]);
  });

  test.each([
    ['stalls', /^unknown.*no answer in 0.1 s/, 1],
    ['rejects', /^error \(tool_failed\): No such order/, 1],
    ['flaky', /^ok[^]*fine/, 2],
    ['resets', /^unknown.*ECONNRESET/, 3],
  ])('a tool that %s is tried only as often as is safe, with one key', async (name, result, attempts) => {
    const run = await app.run([callTool(name), end]);
    expect(run.requests[1].heard).toMatch(result);
    expect(callsOf(run)).toEqual(Array(attempts).fill(callsOf(run)[0]));
  });

  test('a cancel does not wait for a tool that ignores its signal', async () => {
    const run = await app.begin([callTool('waits')]);
    await eventually('the call', () => callsOf(run).length);
    await app.call('runs.cancel', { id: run.id });
    await app.until(run, 'cancelled', { seconds: 30 });
    expect(await app.events(run, 'tool.finished')).toMatchObject([{ data: { status: 'unknown' } }]);
  });

  test('nor does the limit of time, before the effect or during it', async () => {
    const begin = (tool) => app.begin([callTool(tool)], { limits: { seconds: 2 } });
    const [before, during] = [await begin('ponders'), await begin('waits')];
    expect((await app.until(before, 'paused')).result.summary).toMatch(/2 seconds of work[^]*Did not go out: ponders/);
    expect((await app.until(during, 'paused')).result.summary).toMatch(/2 seconds of work[^]*Outcome unknown: waits/);
  });

  test('one call with many effects is a batch', async () => {
    const run = await app.begin([callTool('mail', { to: Array(6).fill('a@example.com') }), end]);
    expect((await app.approvals(run))[0].reasons[0]).toContain('6 external effects');
  });
});

test('a module that cannot be used stops the start, and the error names the file and the cause', async () => {
  const clash = MODULE.replace("name: 'refund'", "name: 'runs.list'");
  const app = await createApp({ homeFiles: { 'tools.ts': clash }, settings: { toolModules: ['tools.ts'] } });
  const { exitCode, stderr } = await app.cli(app.serveArgs).finally(() => app.stop());
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/tools\.ts: The tool runs\.list has the same name as a built-in one/);
});

test.each([
  [{ name: 'office/send' }, /name: use letters/],
  [{ effect: undefined }, /effect:/],
  [{ aproval: () => true }, /aproval/],
  [{ input: { type: 'object' } }, /input: must be a zod 4 schema/],
  [{ input: z.string() }, /input: must describe an object/],
  [{ examples: [{ n: 'one' }] }, /examples\.0\.n/],
])('a wrong definition is refused at once (%#)', (mistake, message) => {
  const sound = { name: 'count', description: 'Count.', input: z.object({ n: z.number() }), effect: 'read', run() {} };
  expect(() => defineTool({ ...sound, ...mistake })).toThrow(message);
});
