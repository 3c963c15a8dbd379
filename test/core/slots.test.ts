import { setImmediate as settled } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { createSlots, MOST_WAITING } from '../../src/server/slots.ts';

function worker(size) {
  const slots = createSlots(size);
  const calls = [];
  return {
    async ask(user, times, signal) {
      for (let index = 0; index < times; index++) {
        const call = { user, state: 'waiting' };
        void slots
          .take(user, calls.push(call), signal ?? new AbortController().signal)
          .then((release) => Object.assign(call, { release, state: release ? 'running' : 'sent back' }));
      }
      await settled();
    },
    async finish(user) {
      const call = calls.find((each) => each.user === user && each.state === 'running');
      call.state = 'done';
      call.release();
      await settled();
    },
    count: (user, state) => calls.filter((call) => call.user === user && call.state === state).length,
  };
}

test.each([
  [1, [1, 0, 0]],
  [2, [1, 1, 0]],
  [10, [9, 1, 0]],
  [100, [90, 5, 3]],
])('of %d slots, three users who each want all get %j', async (size, shares) => {
  const { ask, count } = worker(size);
  const users = ['a', 'b', 'c'];
  for (const user of users) await ask(user, size);
  expect(users.map((user) => count(user, 'running'))).toEqual(shares);
});

test('slots that come free go to whoever has fewest, until shares are even', async () => {
  const { ask, finish, count } = worker(20);
  await ask('heavy', 60);
  await ask('light', 30);
  for (let index = 0; index < 20; index++) await finish('heavy');
  expect([count('heavy', 'running'), count('light', 'running')]).toEqual([9, 9]);
});

test('a backlog is sent back from the longest queue, and a call that leaves takes no slot', async () => {
  const { ask, finish, count } = worker(1);
  const leaving = new AbortController();
  await ask('heavy', 1 + MOST_WAITING);
  await ask('gone', 1, leaving.signal);
  await ask('light', 1);
  expect([count('heavy', 'sent back'), count('light', 'waiting')]).toEqual([2, 1]);
  leaving.abort();
  await finish('heavy');
  expect([count('gone', 'sent back'), count('heavy', 'running') + count('light', 'running')]).toEqual([1, 1]);
});
