import { stringifyJson } from '../core/run/json.ts';
import { clip, oneLine } from '../core/run/text.ts';
import { paint, plain } from './terminal.ts';

export type Row = Record<string, unknown>;

const GAP = '  ';
const LEAST_PROSE = 24;
const KEPT_COLUMNS = 2;
const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

export const rounded = (value: number): number => Number(value.toFixed(4));

function cellOf(value: unknown): string {
  if (value === null || value === undefined || value === '') return '-';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'number') return String(rounded(value));
  if (Array.isArray(value)) return value.map(cellOf).join(',') || '-';
  if (typeof value !== 'string') return cellOf(stringifyJson(value));
  // Swedish writes local time as 2027-01-02 15:04.
  if (ISO_TIME.test(value)) return new Date(value).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' });
  return plain(oneLine(value, 300));
}

interface Column {
  /** The heading comes first. */
  cells: string[];
  width: number;
  isProse: boolean;
}

function columnOf(name: string, rows: Row[]): Column {
  const values = rows.map((row) => cellOf(row[name]));
  const cells = [plain(name.replace(/([a-z])([A-Z])/g, '$1 $2').toUpperCase()), ...values];
  const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), 0);
  return { cells, width, isProse: values.some((value) => /\S \S+ \S|^[[{]/.test(value)) };
}

const leastWidthOf = ({ width, isProse }: Column): number => (isProse ? Math.min(width, LEAST_PROSE) : width);
const spanOf = (widths: number[]): number => widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);

/** Prose is cut to fit, and then the later columns go. Ids and names are never cut, because people copy them. */
function fit(columns: Column[], room: number): Column[] {
  let spare = room - spanOf(columns.map(leastWidthOf));
  const dispensable = columns.findLastIndex(({ isProse }) => !isProse);
  if (spare < 0 && dispensable >= KEPT_COLUMNS) return fit(columns.toSpliced(dispensable, 1), room);
  return columns.map((column) => {
    const extra = Math.max(Math.min(spare, column.width - leastWidthOf(column)), 0);
    spare -= extra;
    return { ...column, width: leastWidthOf(column) + extra };
  });
}

export function renderTable(rows: Row[]): string {
  const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const columns = fit(
    names.map((name) => columnOf(name, rows)),
    process.stdout.columns || Infinity,
  );
  const lineAt = (line: number): string =>
    columns
      .map(({ cells, width }) => clip(cells[line] ?? '', width).padEnd(width))
      .join(GAP)
      .trimEnd();
  return [paint('bold', lineAt(0)), ...rows.map((_, index) => lineAt(index + 1))].join('\n');
}
