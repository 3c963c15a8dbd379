/** The first `length` characters, never half of a surrogate pair. */
export function head(text: string, length: number): string {
  const splitsPair = length < text.length && /[\ud800-\udbff]/.test(text.charAt(length - 1));
  return text.slice(0, splitsPair ? length - 1 : length);
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${head(text, length - 1)}…` : text;
}

export function oneLine(text: string, length = 200): string {
  const flat = head(text, length * 10).replace(/[\s\p{Cc}]+/gu, ' ');
  return clip(flat.trim(), length);
}

/** Turns any value into a short name. Control characters are replaced, because PostgreSQL cannot store a NUL. */
export function asName(given: unknown): string {
  return typeof given === 'string' && given ? head(given, 200).replace(/\p{Cc}/gu, '\ufffd') : 'unnamed';
}

/** The first plain argument of a call, such as a path or a query. */
export function subjectOf(input: unknown): string {
  const subject = Object.values(input ?? {}).find((value) => ['string', 'number', 'bigint'].includes(typeof value));
  return oneLine(String(subject ?? ''), 100);
}

export function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${amount.toLocaleString('en-US')} ${amount === 1 ? singular : plural}`;
}

export function bullets(items: string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}

export function firstBullets(items: string[], most = 50): string {
  return bullets(items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : items);
}

export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** Shorter values are placeholders such as "test", and hiding them would garble ordinary text. */
const SHORTEST_SECRET = 12;

/** Every token that Dogged makes has this shape, so one can be hidden without being known. */
export const TOKEN_SHAPE = /dgd_[\w-]{32}/g;

export const REDACTED = '[redacted]';

export type Redact = (text: string) => string;

/** Each secret slows down every redaction, so the oldest run-time secrets, which have likely expired, are dropped. */
const MOST_OBTAINED = 1000;

export interface Redactor extends Redact {
  /** Hides one more secret from now on. A secret `obtained` at run time may later be evicted by newer ones. */
  add(secret: string, origin: 'declared' | 'obtained'): void;
}

/** A secret may also appear JSON-escaped or URL-encoded. */
function spellingsOf(secret: string): string[] {
  return [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())];
}

export function redactor(secrets: (string | undefined)[]): Redactor {
  const declared = new Set(secrets.filter((secret): secret is string => (secret?.length ?? 0) >= SHORTEST_SECRET));
  const obtained = new Set<string>();
  let hidden: string[] | undefined;

  function redact(text: string): string {
    // Longest first: replacing a secret that lies inside a longer one would leave the rest of the longer one visible.
    hidden ??= [...new Set([...declared, ...obtained].flatMap(spellingsOf))].sort((a, b) => b.length - a.length);
    return [...hidden, TOKEN_SHAPE].reduce<string>((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  }

  function add(secret: string, origin: 'declared' | 'obtained'): void {
    obtained.delete(secret);
    (origin === 'declared' ? declared : obtained).add(secret);
    const [oldest = ''] = obtained;
    if (obtained.size > MOST_OBTAINED) obtained.delete(oldest);
    hidden = undefined;
  }

  return Object.assign(redact, { add });
}
