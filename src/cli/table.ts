import { clip, oneLine } from '../domain/text.ts';
import { paint, plain } from './terminal.ts';

export type Row = Record<string, unknown>;

const GAP = '  ';
const LEAST_WIDTH = 20;
const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

function cellOf(value: unknown): string {
  if (value === null || value === undefined || value === '') return '-';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'number') return String(Number(value.toFixed(4)));
  if (Array.isArray(value)) return value.map(cellOf).join(',') || '-';
  if (typeof value !== 'string') return cellOf(JSON.stringify(value));
  // Swedish writes local time as 2027-01-02 15:04.
  if (ISO_TIME.test(value)) return new Date(value).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' });
  return plain(oneLine(value, 300));
}

/** Columns of prose give way to fit the terminal. Ids and names are never cut, because people copy them. */
function fit(columns: string[][], room: number): number[] {
  const widths = columns.map((cells) => cells.reduce((widest, cell) => Math.max(widest, cell.length), 0));
  let excess = widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length) - room;
  const isProse = (index: number): boolean => columns[index]?.some((cell) => /\S \S+ \S|^[[{]/.test(cell)) ?? false;
  const widestFirst = [...widths.entries()].filter(([index]) => isProse(index)).sort(([, a], [, b]) => b - a);
  for (const [index, width] of widestFirst) {
    const cut = Math.max(Math.min(excess, width - LEAST_WIDTH), 0);
    widths[index] = width - cut;
    excess -= cut;
  }
  return widths;
}

export function renderTable(rows: Row[]): string {
  const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const heading = (name: string): string => plain(name.replace(/([a-z])([A-Z])/g, '$1 $2').toUpperCase());
  const columns = names.map((name) => [heading(name), ...rows.map((row) => cellOf(row[name]))]);
  const widths = fit(columns, process.stdout.columns || Infinity);
  const lineAt = (line: number): string =>
    widths
      .map((width, index) => clip(columns[index]?.[line] ?? '', width).padEnd(width))
      .join(GAP)
      .trimEnd();
  return [paint('bold', lineAt(0)), ...rows.map((_, index) => lineAt(index + 1))].join('\n');
}
