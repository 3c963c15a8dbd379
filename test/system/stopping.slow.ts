import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { startApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { callTool, complete, gate } from '../support/model.ts';
import { startOutside } from '../support/outside.ts';

let outside, app;
beforeAll(async () => {
  outside = await startOutside();
  app = await startApp({ settings: { ...outside.settings(), shutdownSeconds: 10 } });
});
afterAll(() => {
  outside.stop();
  return app.stop();
});

test('a stop says what it waits for, answers meanwhile, and cuts off what outlasts it as a crash would', async () => {
  outside.answer = () => gate().opened;
  const run = await app.begin([callTool('outside/send', { text: 'endless' }), complete()]);
  await app.approve((await app.approvals(run))[0]);
  await eventually('the effect to begin', () => outside.timesSent('endless'));

  const exit = app.signal('SIGTERM');
  await eventually('word of the wait', () => app.output.includes(`outside/send in ${run.id}`));
  const late = await app.begin([complete()]);
  expect(await exit).toBe(0);

  await app.start();
  await Promise.all([run, late].map((each) => app.until(each, 'completed')));
  const [{ data }] = await app.events(run, 'tool.finished');
  expect([outside.timesSent('endless'), data.status]).toEqual([1, 'unknown']);
});

test('a frozen Temporal does not hold up a stop', async () => {
  process.kill(Number(readFileSync(join(app.home, 'temporal.pid'), 'utf8')), 'SIGSTOP');
  expect(await app.signal('SIGTERM')).toBe(0);
});
