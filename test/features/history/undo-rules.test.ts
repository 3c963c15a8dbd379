import { expect, test } from '@jest/globals';
import { netChange } from '../../../src/features/history/undo-rules.ts';

const version = (name) => (name === '-' ? null : { hash: name, mode: 0o100644 });
/** "AB" took the file from A to B, "-" is no file, and "?" marks a change that a call prepared and never reported. */
const history = (text) =>
  text.split(' ').map(([before, after, mark]) => ({
    path: 'f',
    at: '',
    before: version(before),
    after: version(after),
    doubtful: mark === '?',
  }));

test.each([
  ['changes add up', 'AB BC', 'C', 'AC'],
  ['a file made and removed again is no change', '-A A-', 'Z', undefined],
  ["someone else's change in between is marked", 'AB ZC', 'C', 'AC, interleaved'],
  ['what someone did after an undo is the new beginning', 'AB BA ZC', 'C', 'ZC'],
  ['an unreported change counts where the file shows it', 'AB BC?', 'C', 'AC'],
  ['an unreported change counts where the next one found it', 'AB? BC', 'Z', 'AC'],
  ['an unreported change that never happened does not', 'AB BC?', 'B', 'AB'],
])('%s', (_, changes, now, expected) => {
  const net = netChange(history(changes), version(now));
  expect(net && `${net.before?.hash}${net.after?.hash}${net.interleaved ? ', interleaved' : ''}`).toBe(expected);
});
