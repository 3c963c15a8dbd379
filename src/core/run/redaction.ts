// Secrets are taken out of values, and never out of their JSON, where a replacement can break a number or a key.
import { isObject, stringifyJson } from './json.ts';
import type { Redact } from './text.ts';

/** Fields whose shape comes from a model, a tool or a caller, so their keys and numbers are redacted too. */
const FREE_FORM = new Set(['input', 'data', 'metadata']);

/** Fields that are never redacted: they must stay exact, and could match a secret only by chance. */
const EXACT = new Set([
  'id',
  'callId',
  'childId',
  'parentId',
  'rootId',
  'execution',
  'user',
  'scope',
  'type',
  'code',
  'model',
  'stopReason',
  'mediaType',
  'signature',
  'hash',
  'fingerprint',
  'attachment',
  'whole',
]);

/** The Messages API refuses a whole request over one lone surrogate. */
const clean = (text: string, redact: Redact): string => redact(text).toWellFormed();

function mapInner(value: unknown, entry: (key: string, inner: unknown) => [string, unknown]): unknown {
  if (Array.isArray(value)) return value.map((item) => entry('', item)[1]);
  if (!isObject(value)) return value;
  if (typeof value.toJSON === 'function') return entry('', value.toJSON())[1];
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => entry(key, inner)));
}

/** A copy of any value, with no secret in its texts, keys or numbers. A number that holds one becomes text. */
export function redactValue(value: unknown, redact: Redact): unknown {
  if (typeof value === 'string') return clean(value, redact);
  if (typeof value === 'number' || typeof value === 'bigint') {
    const shown = redact(String(value));
    return shown === String(value) ? value : shown;
  }
  return mapInner(value, (key, inner) => [clean(key, redact), redactValue(inner, redact)]);
}

/** A copy of one of Dogged's own records, such as an event, with no secret in it. It keeps its shape. */
export function redactRecord(record: unknown, redact: Redact): unknown {
  if (typeof record === 'string') return clean(record, redact);
  if (isObject(record) && record.type === 'redacted_thinking') return record;
  return mapInner(record, (key, inner) => {
    if (EXACT.has(key) && typeof inner === 'string') return [key, inner.toWellFormed()];
    return [key.toWellFormed(), (FREE_FORM.has(key) ? redactValue : redactRecord)(inner, redact)];
  });
}

/** A record as the store keeps it. */
export function storedJson(record: unknown, redact: Redact): string {
  return stringifyJson(redactRecord(record, redact));
}

export function holdsSecret(value: unknown, redact: Redact): boolean {
  let found = false;
  redactValue(value, (text) => {
    found ||= redact(text) !== text;
    return text;
  });
  return found;
}
