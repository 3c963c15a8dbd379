import { stringifyJson } from '../../src/core/run/json.ts';
import { promptTokens, type Usage } from '../../src/core/run/usage.ts';

const compactly = new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 1 });
const relatively = new Intl.RelativeTimeFormat('en-US', { style: 'short' });
const exactly = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export const compact = (amount: number): string => compactly.format(amount);
export const shortVersion = (version: string): string => version.slice(0, 7);
export const percent = (share: number): string => `${Math.round(share * 100)}%`;
export const moment = (time: string): string => exactly.format(new Date(time));
export const json = (value: unknown): string => stringifyJson(value, 2) ?? '';
export const sentenceCase = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1).replaceAll('_', ' ');

/** Small amounts keep the digits that tell them apart. */
export function money(usd: number): string {
  if (usd === 0 || usd >= 0.1) return `$${usd.toFixed(2)}`;
  return `$${usd.toFixed(usd >= 0.01 ? 3 : 4)}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function fileSize(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

const UNITS = [
  ['year', 365 * 86_400_000],
  ['month', 30 * 86_400_000],
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function fromNow(time: string, now: number): string {
  const ms = Date.parse(time) - now;
  const unit = UNITS.find(([, length]) => Math.abs(ms) >= length);
  if (unit) return relatively.format(Math.trunc(ms / unit[1]), unit[0]);
  return ms > 5000 ? 'in under a minute' : 'just now';
}

/** How much of what the model read came from the cache. */
export function cachedShare(usage: Usage): number {
  return usage.cacheReadTokens / (promptTokens(usage) || 1);
}
