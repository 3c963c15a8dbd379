import { sum } from '../../core/run/sum.ts';
import type { Measure, PassRate } from './evaluation.ts';

const Z_95 = 1.96;

export function mean(values: number[]): number {
  return values.length > 0 ? sum(values) / values.length : 0;
}

/** The mean and the sample standard deviation. */
export function measure(values: number[]): Measure {
  const average = mean(values);
  const squares = sum(values.map((value) => (value - average) ** 2));
  return { mean: average, sd: values.length > 1 ? Math.sqrt(squares / (values.length - 1)) : 0 };
}

/** The Wilson score interval, which stays accurate for few trials and for rates of 0 and 1. */
export function passRate(passed: number, trials: number): PassRate | null {
  if (trials === 0) return null;
  const centre = (passed + Z_95 ** 2 / 2) / (trials + Z_95 ** 2);
  const reach = (Z_95 * Math.sqrt((passed * (trials - passed)) / trials + Z_95 ** 2 / 4)) / (trials + Z_95 ** 2);
  return { rate: passed / trials, low: Math.max(0, centre - reach), high: Math.min(1, centre + reach) };
}

export function percent(fraction: number): string {
  return `${Math.round(fraction * 100)}%`;
}
