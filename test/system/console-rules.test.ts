import { expect, test } from '@jest/globals';
import { subjectOf } from '../../console/src/inbox/subject.ts';
import { addDelta, addEvent, newTimeline } from '../../console/src/run/timeline.ts';
import { withLineEndsOf } from '../../console/src/workspace/line-ends.ts';
import { createSignInCode } from '../../src/api/console.ts';
import { listeningUrl, PublicUrl } from '../../src/core/network/public-url.ts';
import { NO_USAGE } from '../../src/core/run/usage.ts';

const reply = (turn) => ['model.replied', { turn, content: [], calls: [], usage: { ...NO_USAGE, usd: 1 } }];
const plan = (title) => ['plan.updated', { steps: [{ title, status: 'active' }] }];

test('a rewind marks the later turns as abandoned and takes back their plan, but not their cost', () => {
  const timeline = newTimeline();
  const events = [reply(1), plan('Old'), reply(2), plan('New'), ['run.rewound', { afterTurn: 1, toSeq: 2 }], reply(2)];
  for (const [index, [type, data]] of events.entries()) addEvent(timeline, { seq: index + 1, at: '', type, data });
  const replies = timeline.entries.filter(({ kind }) => kind === 'reply');
  expect(replies.map(({ seq }) => timeline.isAbandoned(seq))).toEqual([false, true, false]);
  expect(timeline).toMatchObject({ plan: [{ title: 'Old' }], usage: { usd: 3 }, turns: 2 });
});

test('streamed text starts afresh with each attempt', () => {
  const timeline = newTimeline();
  const write = (attempt, text) => addDelta(timeline, { turn: 1, attempt, kind: 'text', text });
  write(1, 'Lost');
  write(2, 'Kept ');
  write(2, 'whole');
  expect(timeline.draft.text).toBe('Kept whole');
});

test('an approval of a batch is named by its size, and not by its next call', () => {
  expect(subjectOf({ tool: 'send' })).toBe('send');
  expect(subjectOf({ tool: 'send', batch: { stage: 'first', calls: [{}, {}, {}] } })).toBe('a batch of 3 calls');
});

test('edited text keeps the line ends of its original', () => {
  expect(withLineEndsOf('a\r\nb', 'a\nc\n')).toBe('a\r\nc\r\n');
  expect(withLineEndsOf('a\nb', 'a\r\nc')).toBe('a\nc');
  expect(withLineEndsOf('a\r\nb\n', 'a\nb\n')).toBe('a\r\nb\n');
});

test('a sign-in code works once, outlasts a wrong guess, and expires', () => {
  let now = 0;
  const [used, late] = [createSignInCode(() => now), createSignInCode(() => now)];
  expect([late.code, used.code, used.code].map(used.redeem)).toEqual([false, true, false]);
  now = 3_600_000;
  expect(late.redeem(late.code)).toBe(false);
});

test('the public address is an origin that a browser can open', () => {
  expect(PublicUrl.parse('https://Dogged.example.com/')).toBe('https://dogged.example.com');
  expect(() => PublicUrl.parse('https://example.com/dogged')).toThrow('must have no path');
  expect([listeningUrl('0.0.0.0', 1), listeningUrl('::1', 1)]).toEqual(['http://127.0.0.1:1', 'http://[::1]:1']);
});
