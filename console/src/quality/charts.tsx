import type { ReactNode } from 'react';
import type { PassRate } from '../../../src/features/evals/evaluation.ts';
import { percent } from '../format.ts';

const BAR_PITCH = 44;

interface BarsProps {
  title: string;
  bars: { name: string; value: number }[];
  format(value: number): string;
  /** What a full bar stands for. By default, the largest value. */
  full?: number;
}

/** Each bar carries its own name and value, so the chart needs no axis and no legend at any width. */
export function BarChart({ title, bars, format, full }: BarsProps): ReactNode {
  const scale = full ?? (Math.max(...bars.map(({ value }) => value)) || 1);
  const spoken = bars.map(({ name, value }) => `${name}: ${format(value)}`).join('; ');
  return (
    <figure className="card chart">
      <figcaption>{title}</figcaption>
      <svg width="100%" height={bars.length * BAR_PITCH - 12} role="img" aria-label={`${title}. ${spoken}`}>
        {bars.map(({ name, value }, index) => (
          <g key={index} transform={`translate(0 ${index * BAR_PITCH})`}>
            <text y="13">{name}</text>
            <text className="chart-value" x="100%" y="13" textAnchor="end">
              {format(value)}
            </text>
            <rect className="meter-track" y="21" width="100%" height="8" rx="4" />
            <rect className="meter-fill" y="21" width={`${(value / scale) * 100}%`} height="8" rx="4" />
          </g>
        ))}
      </svg>
    </figure>
  );
}

/** A rate with its 95% interval, which is wide where there were few tries. */
export function Rate({ rate: measured }: { rate: PassRate | null }): ReactNode {
  if (!measured) return '–';
  const { rate, low, high } = measured;
  return (
    <span className="rate">
      <svg aria-hidden>
        <rect className="meter-track" y="4" width="100%" height="4" rx="2" />
        <rect className="rate-range" x={percent(low)} y="4" width={percent(high - low)} height="4" rx="2" />
        <circle className="meter-fill" cx={percent(rate)} cy="6" r="4" />
      </svg>
      {percent(rate)}
      <span className="muted small">{`${Math.round(low * 100)}–${percent(high)}`}</span>
    </span>
  );
}
