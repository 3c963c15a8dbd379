import { Problem } from '../run/problem.ts';
import { REDACTED } from '../run/text.ts';
import { KEY_MARK, LONGEST_KEY, privateKeysIn } from './private-keys.ts';
import { fold } from './protection.ts';
import { secretSettingsIn } from './secret-settings.ts';
import { merged, type Span, type Splice, spansOf, spliced } from './spans.ts';

// Masking is pure. `names` are the paths that a file goes by: its own, and that of a link by which it was reached.

/** Files of settings, some of which are secret. */
const SETTINGS =
  /(^|\/)(\.env(rc)?([._~ -][^/]*)?|[^/]+\.env(\.(local|bak|old|orig)|~)?|\.flaskenv|\.dev\.vars[^/]*|\.(npmrc|yarnrc\.yml|pypirc|my\.cnf|s3cfg)|\.aws\/credentials|\.docker\/config\.json|\.?(secrets?|credentials)\.(ya?ml|json|toml|ini|properties)|[^/]+\.tfvars)$/;

/** Files that hold nothing but credentials. */
const CREDENTIALS = /(^|\/)([._]netrc|\.pgpass|\.git-credentials|\.htpasswd|[^/]+\.(key|p12|pfx|jks|keystore))$/;

/** Files that are made to be shared. */
const TEMPLATE = /[./_-](example|sample|template|dist)(\.[a-z]+)?$/;

/** No real settings file is this long, so every line of a longer one is masked. */
const LONGEST_SETTINGS = 1_000_000;

const LINE = /[^\r\n]+/g;

function isNamed(kind: RegExp, names: string[]): boolean {
  return names.map(fold).some((name) => kind.test(name) && !TEMPLATE.test(name));
}

/** Whether a file's name says that it holds secrets. A private key is found under any name. */
export function isSecretFile(names: string[]): boolean {
  return isNamed(SETTINGS, names) || isNamed(CREDENTIALS, names);
}

/** The byte order of UTF-16, as PowerShell saves text. It shows in the byte order mark, or in the first letters. */
export function utf16Order(bytes: Buffer): 'le' | 'be' | undefined {
  const start = bytes.toString('latin1', 0, 4);
  if (/^(\xff\xfe|[^\0]\0[^\0]\0)/.test(start)) return 'le';
  return /^(\xfe\xff|\0[^\0]\0[^\0])/.test(start) ? 'be' : undefined;
}

function secretsInText(names: string[], text: string): Span[] {
  const isSettings = isNamed(SETTINGS, names);
  // A `.key` file may also be a public key or, if large, a slide show.
  const isCredentials = isNamed(CREDENTIALS, names) && text.length <= LONGEST_KEY && !text.includes('-----BEGIN ');
  if (isCredentials || (isSettings && text.length > LONGEST_SETTINGS)) return spansOf(LINE, text);
  const found = merged([...privateKeysIn(text), ...(isSettings ? secretSettingsIn(text) : [])]);
  return found.flatMap(({ start, end }) => spansOf(LINE, text.slice(start, end), start));
}

/** Where a file's secrets lie, in order, each with its mask in the file's encoding. None reaches over a line end. */
export function secretsIn(names: string[], bytes: Buffer): Splice[] {
  const order = utf16Order(bytes);
  if (!order) return secretsInText(names, bytes.toString('latin1')).map((span) => ({ ...span, text: REDACTED }));
  const inOrder = (copy: Buffer): Buffer => (order === 'be' ? copy.swap16() : copy);
  const text = inOrder(Buffer.from(bytes.subarray(0, bytes.length & ~1))).toString('utf16le');
  const mask = inOrder(Buffer.from(REDACTED, 'utf16le')).toString('latin1');
  return secretsInText(names, text).map(({ start, end }) => ({ start: start * 2, end: end * 2, text: mask }));
}

/** A file as a model may see it. Lines keep their numbers, and where there is no secret it is the very same buffer. */
export function maskSecrets(names: string[], bytes: Buffer): Buffer {
  return spliced(bytes, secretsIn(names, bytes));
}

/** `maskSecrets` for a stream. It buffers only as much as may belong to one secret. */
export async function* maskChunks(
  names: string[],
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let needsWhole: boolean | undefined;
  for await (const chunk of chunks) {
    needsWhole ??= isSecretFile(names) || utf16Order(chunk) !== undefined;
    if (!needsWhole && held.length > 0 && isBetweenKeys(held.at(-1) as Buffer, chunk)) {
      yield maskSecrets(names, Buffer.concat(held));
      held = [];
    }
    held.push(chunk);
  }
  yield maskSecrets(names, Buffer.concat(held));
}

/** Whether no key can reach from one chunk into the next. */
function isBetweenKeys(chunk: Buffer, next: Buffer): boolean {
  const around = chunk.toString('latin1', chunk.length - LONGEST_KEY - 100) + next.toString('latin1', 0, 100);
  return chunk.length > LONGEST_KEY && !KEY_MARK.test(around);
}

/** Masks only the secrets that `earlier` also has, so that an approver sees everything that a change adds. */
export function maskEarlierSecrets(names: string[], bytes: Buffer, earlier: Buffer): Buffer {
  const textAt = (source: Buffer, { start, end }: Span): string => source.toString('latin1', start, end);
  const known = new Set(secretsIn(names, earlier).map((secret) => textAt(earlier, secret)));
  const longestFirst = [...known].sort((a, b) => b.length - a.length);
  const masks = secretsIn(names, bytes).map((secret) => {
    const value = textAt(bytes, secret);
    if (known.has(value)) return secret;
    return { ...secret, text: longestFirst.reduce((rest, old) => rest.replaceAll(old, secret.text), value) };
  });
  return spliced(bytes, masks);
}

export function maskWouldBeWritten(path: string): Problem {
  return new Problem('hidden_secret', `${REDACTED} only stands for a secret, so it cannot be written to ${path}.`, {
    hint: 'Use edit_file, and change the text before a secret and the text after it in separate edits.',
  });
}

/** Refuses to put a mask where a secret is, or belongs. */
export function assertNoMask(names: [string, ...string[]], content: Buffer, replaced?: Buffer): void {
  if (!content.includes(REDACTED)) return;
  const isMaskedKey = /^\s*-+ ?BEGIN [\w ]*PRIVATE KEY/.test(content.toString('latin1', 0, 100));
  if (isMaskedKey || isSecretFile(names) || (replaced && secretsIn(names, replaced).length > 0))
    throw maskWouldBeWritten(names[0]);
}
