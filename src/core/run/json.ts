// JSON that keeps every digit of an integer, such as a 64-bit id, by using a bigint where a number would round. Use it
// for anything that may hold a call's input, a tool's schema, a result's data or a run's metadata.

export const DEEPEST_NESTING = 100;

/** The prefix of a string that stands for an integer. It is random, so that outside text cannot forge one. */
const MARK = `integer:${crypto.getRandomValues(new Uint32Array(4)).join('')}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
const LONG_DIGITS = /(?<![\w."])\d{16}/;
const LONG_INTEGER = /^-?[1-9]\d{15,999}$/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

/** Parses an integer as a number, or as a bigint if a number would change its digits. */
export function integerOf(digits: string): number | bigint {
  return String(Number(digits)) === digits ? Number(digits) : BigInt(digits);
}

/** Turns a number above 2^53 into the bigint of its printed digits, which `BigInt(number)` would not keep. */
export function exactOf(value: unknown): unknown {
  const isLong = typeof value === 'number' && !Number.isSafeInteger(value) && LONG_INTEGER.test(String(value));
  return isLong ? BigInt(String(value)) : value;
}

/** Puts marked strings in place of long integers in JSON text, so that they survive a library's `JSON.parse`. */
export function markText(json: string): string {
  if (!LONG_DIGITS.test(json)) return json;
  let inString = false;
  return json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    return !inString && LONG_INTEGER.test(token) && typeof integerOf(token) === 'bigint' ? `"${MARK}${token}"` : token;
  });
}

export function unmarkText(json: string): string {
  return json.replace(MARKED, '$1');
}

const mark = (leaf: unknown): unknown => (typeof leaf === 'bigint' ? `${MARK}${leaf}` : leaf);
const unmark = (leaf: unknown): unknown =>
  typeof leaf === 'string' && leaf.startsWith(MARK) ? BigInt(leaf.slice(MARK.length)) : leaf;

/** Puts marked strings in place of bigints, so that they survive a library's `JSON.stringify`. */
export const markValue = <Value>(value: Value): Value => mapLeaves(value, mark) as Value;
export const unmarkValue = <Value>(value: Value): Value => mapLeaves(value, unmark) as Value;

export function parseJson(json: string): ReturnType<typeof JSON.parse> {
  const marked = markText(json);
  return marked === json ? JSON.parse(json) : JSON.parse(marked, (_, value) => unmark(value));
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    // `JSON.stringify` is several times faster without a replacer. It throws on a bigint, which is rare.
    return JSON.stringify(value, null, indent);
  } catch {
    return unmarkText(JSON.stringify(value, (_, inner) => mark(inner), indent));
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A copy of a JSON value with `change` applied to every primitive. */
export function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!isObject(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mapLeaves(inner, change)]));
}

/** Turns bigints into numbers, for consumers that reject bigints and can do without the last digits. */
export function rounded<Value>(value: Value): Value {
  return mapLeaves(value, (leaf) => (typeof leaf === 'bigint' ? Number(leaf) : leaf)) as Value;
}

export function bigIntAsText(leaf: unknown): unknown {
  return typeof leaf === 'bigint' ? String(leaf) : leaf;
}

export function isTooDeep(value: unknown, room = DEEPEST_NESTING): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => isTooDeep(inner, room - 1));
}

const sortingKeys = (_: string, value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : mark(value);

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  const json = JSON.stringify(value, sortingKeys);
  return json && unmarkText(json);
}
