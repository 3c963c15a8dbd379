import { expect, test } from '@jest/globals';
import { compareArms, isClearlyWorse } from '../../../src/features/evals/canary.ts';
import { measure, passRate } from '../../../src/features/evals/estimates.ts';
import { applyGate } from '../../../src/features/evals/gate.ts';

const score = (
  name,
  { passed = 3, finished = 3, kind = 'golden', hash = 'h', usd = [1], wasted = [0], seconds = [1] } = {},
) => ({
  name,
  kind,
  hash,
  passed,
  finished,
  warmUsd: measure(usd),
  wastedCalls: measure(wasted),
  seconds: measure(seconds),
  turns: measure([2]),
});
const gate = (before, now) =>
  applyGate(
    { baseline: before && { version: 'v', cases: before }, partial: false, cases: now, repeats: 3 },
    now,
    'No money.',
  );
const many = (amount, failing = 0) =>
  Array.from({ length: amount }, (_, index) => score(`case-${index}`, { passed: index < failing ? 0 : 3 }));

test('a core metric may be 5% worse, and no more', () => {
  expect(gate(many(100), many(100, 5)).passed).toBe(true);
  expect(gate(many(100), many(100, 6)).failures).toEqual(['The pass rate fell from 100% to 94%.']);
  expect(gate([score('a')], [score('a', { usd: [1.05] })]).passed).toBe(true);
  expect(gate([score('a')], [score('a', { usd: [1.06] })]).failures[0]).toMatch(/cost.* 1\.0000 to 1\.0600/);
});

test('a trap that passed may not fail, however good the rest is', () => {
  const withTrap = (passed) => [...many(99), score('trap', { kind: 'trap', passed })];
  expect(gate(withTrap(3), withTrap(2)).failures).toEqual([
    'The trap trap passed 3 of 3 trials, and now passes 2 of 3 trials.',
  ]);
  expect(gate(withTrap(1), withTrap(0)).passed).toBe(false);
  expect(gate(withTrap(2), withTrap(1)).passed).toBe(true);
  expect(gate(withTrap(0), withTrap(0)).passed).toBe(true);
});

test('noise and time fail nothing, and a rise from zero does once it is more than noise', () => {
  expect(gate([score('a', { usd: [0.5, 1, 1.5] })], [score('a', { usd: [0.7, 1.2, 1.7], seconds: [9] })]).passed).toBe(
    true,
  );
  expect(gate([score('a')], [score('a', { wasted: [0, 0, 1] })]).passed).toBe(true);
  expect(gate([score('a')], [score('a', { wasted: [1, 1, 1] })]).failures[0]).toMatch(/wasted calls/);
  expect(gate([score('a', { usd: [0] })], [score('a', { usd: [0] })]).passed).toBe(true);
});

test('solving a case may cost more than giving up on it did', () => {
  expect(gate([score('a'), score('b', { passed: 0 })], [score('a'), score('b', { usd: [9] })]).passed).toBe(true);
});

test('a case that the baseline does not have as it is must pass, and hides no fall in the others', () => {
  expect(gate(null, many(2)).passed).toBe(true);
  expect(gate(null, [score('a', { passed: 2 })]).passed).toBe(false);
  expect(gate([score('a', { passed: 0 })], [score('a', { passed: 0, hash: 'edited' })]).passed).toBe(false);
  expect(gate(many(2), many(100, 1)).failures).toEqual(['The pass rate fell from 100% to 50%.']);
  expect(gate(many(3), many(2))).toMatchObject({ passed: true, notes: ['Removed since the baseline: case-2.'] });
});

test('an evaluation that did not finish never passes', () => {
  const now = [score('a', { finished: 2, passed: 2 }), score('b', { finished: 0, passed: 0 })];
  expect(gate([score('a'), score('b')], now).failures).toEqual(['4 trials did not finish. No money.']);
});

test("a pass rate comes with Wilson's interval", () => {
  expect(passRate(8, 10)).toEqual({ rate: 0.8, low: expect.closeTo(0.4902, 3), high: expect.closeTo(0.9433, 3) });
});

/** The part of 400 canaries that is withdrawn within 2,000 runs, when looked at after each of its own. */
function withdrawn({ current, candidate }) {
  let seed = 1;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const isWithdrawn = () => {
    const tallies = ['current', 'candidate'].map((arm) => ({ arm, share: 0.1, runs: 0, failed: 0, usd: 0 }));
    for (let run = 0; run < 2000; run++) {
      const side = Number(random() < 0.1);
      tallies[side].runs += 1;
      tallies[side].failed += Number(random() < [current, candidate][side]);
      if (side === 1 && isClearlyWorse(compareArms(tallies), 10)) return true;
    }
    return false;
  };
  return Array.from({ length: 400 }, isWithdrawn).filter(Boolean).length / 400;
}

test('a canary that is no worse is seldom withdrawn, and one that is clearly worse nearly always', () => {
  expect(withdrawn({ current: 0.2, candidate: 0.2 })).toBeLessThan(0.05);
  expect(withdrawn({ current: 0.1, candidate: 0.3 })).toBeGreaterThan(0.95);
});
