import { type Span, spansOf } from './spans.ts';

// No list can name every secret, so a value is shown only if both its name and its shape look harmless,
// and a word only under a name that is known to be harmless.

const SECRET_NAME =
  /passw|passcode|phrase|kennwort|senha|contrase|secret|credential|mnemonic|(pass|pwd?|psk|keys?|token|jwt|bearer|login|auth|authorization|creds?|salt|pepper|cookie|signature|private|(?<![a-z])pin)(?![a-z])/;

/** Names such as TOKEN_URL and KEY_FILE say something about a secret, and hold none. */
const ABOUT_A_SECRET =
  /[_.-](id|name|ur[il]|host|port|path|file|dir|ttl|seconds|minutes|hours|days|length|expiry|expires_in|timeout|provider|method|mode|type|algorithm)$/;

/** Their values, such as db1 or a bucket's name, mix letters and digits with no secret in them. */
const NAMES_A_THING = /(host|name|user|region|bucket|driver|connection|model|version|domain|email|path|file|dir)$/;

/** Settings whose value is often a plain word or a long number. Under any other name, that could be a password. */
const TAKES_WORDS =
  /(^|[_.-])(env|environment|stage|profile|level|debug|mode|type|format|provider|method|algorithm|backend|database|schema|registry|tz|timezone|zone|lang|language|locale|currency|title|theme|colou?r|from|to|ur[il]|origins?|hosts|prefix|size|bytes|limit|timeout|ttl|ms|seconds)$/;

/** Three letters or six digits in a row. */
const COULD_BE_A_PASSWORD = /[A-Za-z\x80-\uffff]{3}|\d{6}/;

/** Empty, a boolean, or a reference to another variable. */
const TELLS_NOTHING = /^(|true|false|yes|no|on|off|null|none|\$\{\w+\})$/i;

/** A word, a small number, or something as short as "s3" or "100ms". Any byte beyond ASCII counts as a letter. */
const PLAIN_WORD = /^([A-Z]?[a-z\x80-\uffff]{2,16}([A-Z][a-z]{2,16}){0,3}|[A-Z]{1,16}|\d{1,10}[a-zA-Z]{0,2}|.{1,4})$/;
const WORD = /[A-Za-z0-9\x80-\uffff]+/g;
const LONGEST_PLAIN = 1000;

/** A line, with its name and value if it has them. Quotes, a backslash or YAML's `|` carry a value over more lines. */
const ENTRY =
  /(?<lead>(?:\xef\xbb\xbf|[\s\ufeff])*(?<comment>[#;]+[ \t]*)?(?:(?:(?:export|set|declare -x|readonly)[ \t]+)?["']?(?<name>(?:\$env:)?[^\s=:"']{1,200})["']?[ \t]*(?:=|:(?!\/\/))[ \t]*)?)(?<value>(?<quoted>"""[^]*?"""|"(?:\\[^]|[^"\\])*"|'[^']*'|`[^`]*`)?(?:[|>][-+]?(?:\r?\n[ \t].*)+|\\\r?\n|[^\r\n])*)/g;

const ADDRESS = /^(?<scheme>[\w+:.-]+:\/\/)(?:(?<user>[^:@/]*:)?(?<password>.*)@)?(?<host>[^/?]*)(?<rest>.*)$/;

const wordsOf = (name: string): string => name.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toLowerCase();

function isSecretName(name: string): boolean {
  return SECRET_NAME.test(wordsOf(name)) && !ABOUT_A_SECRET.test(wordsOf(name));
}

/** As in `Server=db;Password=x`, `user:x@host` and `--password x`. */
function holdsCredentials(value: string): boolean {
  const names = value.match(/[\w-]+(?=["']?\s*[=:])|--[\w-]+/g) ?? [];
  return names.some(isSecretName) || /:[^\s/]+@/.test(value);
}

function looksPlain(value: string): boolean {
  return !/\w[!$%^&*#~]+\w/.test(value) && (value.match(WORD) ?? []).every((word) => PLAIN_WORD.test(word));
}

/** Prose, and a line such as `[default]`, have no name. */
function isHarmless(name: string, value: string): boolean {
  const isUserAndPassword = wordsOf(name).endsWith('user') && value.includes(':');
  if (isUserAndPassword || holdsCredentials(value)) return false;
  if (NAMES_A_THING.test(wordsOf(name))) return true;
  return looksPlain(value) && (!name || TAKES_WORDS.test(wordsOf(name)) || !COULD_BE_A_PASSWORD.test(value));
}

/** The secret parts of a value that begins at `start`. In a URL, the host can stay visible. */
function secretsInValue(name: string, value: string, start: number): Span[] {
  const whole = [{ start, end: start + value.length }];
  if (TELLS_NOTHING.test(value)) return [];
  if (isSecretName(name) || value.length > LONGEST_PLAIN || /[\r\n]/.test(value)) return whole;

  const address = ADDRESS.exec(value)?.groups;
  if (!address) return isHarmless(name, value) ? [] : whole;
  const { scheme = '', user = '', password = '', host = '', rest = '' } = address;
  if (holdsCredentials(host.replace(/:\d+$/, ''))) return whole;
  const [from, end] = [start + scheme.length + user.length, start + value.length];
  const isRestSecret = holdsCredentials(rest) || !looksPlain(rest.replace(/[&#]/g, ' '));
  return [
    { start: from, end: from + password.length },
    ...(isRestSecret ? [{ start: end - rest.length + 1, end }] : []),
  ];
}

/** Prose stays, but for what follows "password:" and the like, and for words that could be a secret. */
function secretsInComment(text: string, start: number): Span[] {
  const label = [...text.matchAll(/([\w-]{1,200})\s?[=:]\s*/g)].find(([, name = '']) => isSecretName(name));
  const labelled = label ? [{ start: start + label.index + label[0].length, end: start + text.length }] : [];
  const doubtful = spansOf(/\S+/g, text).flatMap((word) =>
    secretsInValue('', text.slice(word.start, word.end).replace(/:$/, ''), start + word.start),
  );
  return [...labelled, ...doubtful];
}

function secretsInEntry({ index, groups = {} }: RegExpExecArray): Span[] {
  const { lead = '', comment, name = '', value = '', quoted = '' } = groups;
  const start = index + lead.length;
  if (comment && !isSecretName(name) && !quoted && !lead.includes('=')) return secretsInComment(value, start);
  if (quoted && /^[\s,;]*(\s#.*)?$/.test(value.slice(quoted.length, quoted.length + LONGEST_PLAIN))) {
    const after = secretsInComment(value.slice(quoted.length), start + quoted.length);
    return [...secretsInValue(name, quoted.slice(1, -1), start + 1), ...after];
  }
  // Programs differ on whether " #" begins a comment here, so after a secret it counts as part of it.
  const bare = (isSecretName(name) ? value : (value.split(/[ \t]#/, 1)[0] ?? '')).trimEnd();
  return [...secretsInValue(name, bare, start), ...secretsInComment(value.slice(bare.length), start + bare.length)];
}

/** Finds the secrets in a file of `NAME=value` or `name: value` lines, those that are commented out included. */
export function secretSettingsIn(text: string): Span[] {
  return [...text.matchAll(ENTRY)].flatMap(secretsInEntry);
}
