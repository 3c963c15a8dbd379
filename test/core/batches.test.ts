import { rmSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { z } from 'zod';
import { decideApproval } from '../../src/core/run/approvals.ts';
import { endCancelled } from '../../src/core/run/lifecycle.ts';
import { builtIn } from '../../src/core/tools/tool.ts';
import { openBench } from '../support/bare-run.ts';
import { scratchFolder } from '../support/helpers.ts';
import { callTool, complete, startModel, together } from '../support/model.ts';

const folder = scratchFolder();
let [sent, reviewed, signature] = [[], [], ''];
let model;
let bench;
const send = builtIn({
  name: 'send',
  description: 'Sends.',
  input: z.object({ to: z.string() }),
  effect: 'external',
  effects: ({ to }) => to.split(',').length,
  approval: ({ to }) => void reviewed.push(to),
  preview: ({ to }) => ({ text: `To ${to}${signature}` }),
  run: ({ to }) => ({ summary: `Number ${sent.push(...to.split(','))}.` }),
});
beforeAll(async () => {
  model = await startModel();
  bench = await openBench(folder, model, [send]);
});
beforeEach(() => {
  [sent, signature] = [[], ''];
});
afterAll(async () => {
  model.stop();
  await bench.store.close();
  rmSync(folder, { recursive: true });
});

const mailTo = (letters) => together(...letters.split('').map((to) => callTool('send', { to })));

/** Steps until the run rests, and returns the approvals that are then open. */
async function rest(run) {
  while (['think', 'act'].includes((await run.step()).kind));
  return bench.store.approvals.listOpen({ runIds: [run.id] }, { limit: 100 });
}
const decide = (run, { id }, decision = {}) =>
  run.update((tx) => decideApproval(tx, id, { decision: 'approve', ...decision }, { kind: 'person', name: 'owner' }));

test('five calls ask one by one', async () => {
  expect(await rest(await bench.begin([mailTo('abcde')]))).toHaveLength(5);
});

test('a batch is previewed whole, five go out, and the rest wait for a second confirmation', async () => {
  const run = await bench.begin([mailTo('abcdefgh'), complete()]);
  const [first, ...others] = await rest(run);
  expect([first.preview.match(/To \w/g).length, others, sent]).toEqual([8, [], []]);
  await decide(run, first, { remember: 'run' });
  const [second] = await rest(run);
  expect(sent.join('')).toBe('abcde');
  expect(second.preview).toMatch(/Already made: send e[^]*8\. To h/);
  await decide(run, second);
  expect([await rest(run), sent.join('')]).toEqual([[], 'abcdefgh']);
});

test('a grant spares neither confirmation, and a denial stops all the rest', async () => {
  const run = await bench.begin([mailTo('a'), mailTo('bcdefgh'), complete('Some.', 'partial')]);
  await decide(run, (await rest(run))[0], { remember: 'run' });
  const [first] = await rest(run);
  expect([first.preview.match(/To \w/g).length, sent]).toEqual([7, ['a']]);
  await decide(run, first);
  await decide(run, (await rest(run))[0], { decision: 'deny' });
  await rest(run);
  expect(sent.join('')).toBe('abcdef');
  expect(run.requests[2].results.filter((result) => result.is_error)).toHaveLength(2);
});

test('a call of a long batch is reviewed a few times, not once for each call before it', async () => {
  const run = await bench.begin([mailTo('abcdefghijklmnopqrstuvwxyz'), complete()]);
  await decide(run, (await rest(run))[0]);
  await decide(run, (await rest(run))[0]);
  reviewed = [];
  await rest(run);
  expect([sent.length, reviewed.filter((to) => to === 'z')]).toEqual([26, ['z']]);
});

test('one call with many effects is a batch of its own', async () => {
  const run = await bench.begin([callTool('send', { to: 'a,b,c,d,e,f' }), complete()]);
  await decide(run, (await rest(run))[0]);
  const [second] = await rest(run);
  expect(sent).toEqual([]);
  await decide(run, second);
  await rest(run);
  expect(sent).toHaveLength(6);
});

test('a cancel says exactly which went out', async () => {
  const run = await bench.begin([mailTo('abcdef')]);
  await decide(run, (await rest(run))[0]);
  await run.step();
  await run.step({ crashAt: 2 });
  await run.update((tx) => endCancelled(tx));
  const { data } = (await run.state()).statusInfo.result;
  expect(data).toMatchObject({
    wentOut: ['send a'],
    uncertain: ['send b'],
    notSent: ['send c', 'send d', 'send e', 'send f'],
  });
});

test.each([{}, { input: { to: 'a' } }])('a call approved with %j asks again if its preview changes', async (more) => {
  const run = await bench.begin([mailTo('a'), complete()]);
  await decide(run, (await rest(run))[0], more);
  signature = ', signed';
  expect([await rest(run), sent]).toMatchObject([[{ preview: 'To a, signed' }], []]);
});

test.each([
  ['an unknown outcome', (run) => run.step({ crashAt: 2 })],
  ['a rewind', (run) => run.step().then(() => run.reset(0))],
])('after %s a granted tool asks again, and shows the earlier call', async (_, upset) => {
  const run = await bench.begin(() => mailTo('a'));
  await decide(run, (await rest(run))[0], { remember: 'run' });
  await upset(run);
  const [again] = await rest(run);
  expect([again.reasons, sent]).toEqual([[expect.stringMatching(/already sent out: send a at/)], ['a']]);
});
