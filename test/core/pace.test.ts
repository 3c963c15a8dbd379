import { expect, jest, test } from '@jest/globals';
import { createPaces } from '../../src/core/model/pace.ts';
import { useApp } from '../support/app.ts';
import { apiError, complete } from '../support/model.ts';

const app = useApp({ settings: { retrySeconds: 1 } });
const never = new AbortController().signal;

test("after a rate limit, one user's queue holds up no other user or model, and a cancel leaves it", async () => {
  const paceOf = createPaces();
  const pace = paceOf('limited');
  pace.refused(performance.now());
  expect([paceOf('limited').isSlowed(), paceOf('other').isSlowed()]).toEqual([true, false]);

  const order = [];
  const cancelling = new AbortController();
  const wait = (user, signal) =>
    pace.awaitTurn(user, signal).then(
      () => order.push(user),
      () => order.push('cancelled'),
    );
  const waits = [
    ...Array.from({ length: 5 }, () => wait('heavy', never)),
    wait('heavy', cancelling.signal),
    wait('light', never),
  ];
  cancelling.abort();
  await Promise.all(waits);
  expect(new Set(order.slice(0, 3))).toEqual(new Set(['cancelled', 'heavy', 'light']));
});

test('a clock that is set back after a rate limit holds up no call', async () => {
  const pace = createPaces()('limited');
  pace.refused(performance.now());
  const setBack = jest.spyOn(Date, 'now').mockReturnValue(Date.now() - 100_000);
  await expect(
    pace.awaitTurn('user', AbortSignal.timeout(30_000)).finally(() => setBack.mockRestore()),
  ).resolves.toBeUndefined();
});

test('a rate limit that lets other calls through slows a run past its patience, and does not fail it', async () => {
  const limited = apiError(429, 'rate_limit_error');
  const unlucky = await app.begin([({ attempt }) => (attempt <= 4 ? limited : complete())]);
  while (unlucky.requests.length < 5 && (await app.call('runs.get', { id: unlucky.id })).status !== 'failed') {
    await app.run([complete()]);
  }
  await app.until(unlucky, 'completed');
  const waitedMs = (await app.events(unlucky, 'model.retrying')).reduce((sum, { data }) => sum + data.delayMs, 0);
  expect(waitedMs).toBeGreaterThan(2000);
});
