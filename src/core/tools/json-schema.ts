import { createContext, Script } from 'node:vm';
import type { ErrorObject, SchemaValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { canonicalJson, exactOf, isObject } from '../run/json.ts';
import { Problem } from '../run/problem.ts';

/** Lists what is wrong with a value. Returns undefined if the check timed out. */
type Check = (value: unknown) => string[] | undefined;

/** How long a check may block the process. A schema that has timed out once gets the shorter time. */
const PATIENCE_MS = { usual: 500, afterOverrun: 20 };

const context = createContext();
const runWork = new Script('work()');

/** A pattern can backtrack for years, and only a script's timeout interrupts it. */
function within<Result>(timeout: number, work: () => Result): Result | undefined {
  try {
    return runWork.runInContext(Object.assign(context, { work }), { timeout });
  } catch {
    return undefined;
  } finally {
    context.work = undefined;
  }
}

const same = (a: unknown, b: unknown): boolean => canonicalJson(a) === canonicalJson(b);

function isMultiple(value: number | bigint, step: number | bigint): boolean {
  const areWhole = [value, step].every((each) => Number.isInteger(Number(each)));
  return areWhole ? BigInt(value) % BigInt(step) === 0n : Number.isInteger(Number(value) / Number(step));
}

/** The keywords that compare values, with the type that each is about. Ajv's own cannot take a bigint. */
const COMPARISONS: [
  keyword: string,
  type: 'number' | 'array' | undefined,
  faultOf: (value: never, wanted: never) => string | false,
][] = [
  ['minimum', 'number', (value: number, bound: number) => value < bound && `must be >= ${bound}`],
  ['maximum', 'number', (value: number, bound: number) => value > bound && `must be <= ${bound}`],
  ['exclusiveMinimum', 'number', (value: number, bound: number) => value <= bound && `must be > ${bound}`],
  ['exclusiveMaximum', 'number', (value: number, bound: number) => value >= bound && `must be < ${bound}`],
  ['multipleOf', 'number', (value: number, step: number) => !isMultiple(value, step) && `must be multiple of ${step}`],
  ['const', undefined, (value, wanted) => !same(value, wanted) && `must be ${canonicalJson(wanted)}`],
  [
    'enum',
    undefined,
    (value, allowed: unknown[]) =>
      !allowed.some((each) => same(value, each)) && `must be one of: ${allowed.map(canonicalJson).join(', ')}`,
  ],
  [
    'uniqueItems',
    'array',
    (items: unknown[], wanted: boolean) =>
      wanted && new Set(items.map(canonicalJson)).size < items.length && 'must not have duplicate items',
  ],
];

/** Ajv validates copies in which bigints are numbers. This maps each copied object or array to its original. */
const originals = new WeakMap<object, Record<string, unknown>>();

function roundedCopy(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint' ? Number(value) : value;
  const copy = isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, roundedCopy(inner)]))
    : (value as unknown[]).map(roundedCopy);
  originals.set(copy, value as Record<string, unknown>);
  return copy;
}

function originalOf(holder: object | undefined, key: string | number | undefined, copy: unknown): unknown {
  const isLarge = typeof copy === 'object' || Math.abs(copy as number) > Number.MAX_SAFE_INTEGER;
  return exactOf((isLarge && holder && originals.get(holder)?.[key ?? '']) || copy);
}

function newAjv(): Ajv2020 {
  const ajv = new Ajv2020({ strict: false, allErrors: true, logger: false });
  addFormats.default(ajv);
  for (const [keyword, type, faultOf] of COMPARISONS) {
    const validate: SchemaValidateFunction = (wanted, value, schema, place) => {
      const exact = originalOf(place?.parentData, place?.parentDataProperty, value);
      const message = faultOf(exact as never, originalOf(schema, keyword, wanted) as never);
      validate.errors = message ? [{ keyword, message, params: {} }] : [];
      return !message;
    };
    ajv.removeKeyword(keyword).addKeyword({ keyword, type, validate });
  }
  return ajv;
}

function describe({ instancePath, message, params: { additionalProperty } }: ErrorObject): string {
  const field = instancePath.slice(1).replaceAll('/', '.') || 'the value';
  return `${field} ${message}${additionalProperty ? `: ${additionalProperty}` : ''}`;
}

/** Compiles a JSON Schema into a check that takes bounded time. Throws where the schema is invalid. */
export function compileSchema({ $schema: _dialect, $async: _async, ...schema }: Record<string, unknown>): Check {
  const fits = newAjv().compile(roundedCopy(schema) as object);
  let patience = PATIENCE_MS.usual;
  return (value) => {
    // Wrapping the value in an array lets `originals` recover it even if it is a bare integer.
    const parentData = roundedCopy([value]) as unknown[];
    const place = { parentData, parentDataProperty: 0 } as never;
    const faults = within(patience, () => (fits(parentData[0], place) ? [] : (fits.errors ?? [])));
    if (!faults) patience = PATIENCE_MS.afterOverrun;
    return faults?.slice(0, 10).map(describe);
  };
}

/**
 * Checks input against a third party's schema, which is compiled on first use. If the schema does not compile (an older
 * dialect, a remote reference) or the check times out, any object passes and the tool must validate it.
 */
export function lenientParser(schema: Record<string, unknown>): (input: unknown) => unknown {
  let check: Check | undefined;
  const compile = (): Check => {
    try {
      return compileSchema({ ...schema, type: 'object' });
    } catch {
      return compileSchema({ type: 'object' });
    }
  };
  return (input) => {
    check ??= compile();
    const faults = check(input) ?? [];
    if (faults.length > 0) throw new Problem('invalid_input', faults.join('; '));
    return input;
  };
}
