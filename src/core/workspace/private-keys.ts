import { type Span, spansOf } from './spans.ts';

/** Any text with a private key in it matches this. ripgrep reads it too. */
export const KEY_MARK = /PRIVATE KEY|Private-Lines: |AGE-SECRET-KEY-|client-key-data: /;

/** How far past its mark a key can reach. */
export const LONGEST_KEY = 65_536;

/** PEM, OpenSSH and PGP: what follows the opening line, up to the closing one or the next opening one. */
const ARMORED = RegExp(
  `(BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5})((?:(?!-{4,5} ?(?:BEGIN|END) )[^]){0,${LONGEST_KEY}})(-{4,5} ?END )?`,
  'g',
);

/** The `n` of a line break written as `\n`, as in JSON, is no part of the key. */
const BASE64 = /(?<!\\)[A-Za-z0-9+/=]{4,}/g;
const FULL_LINE = /[A-Za-z0-9+/]{40}/;

/** The lines that come straight after the opening one, for a key that is cut short or has no closing line. */
const FIRST_LINES = /^(?:(?:\s|\\[rn])+(?:[\w-]+: .*|\w[\w+/=-]{11,}|[+/][\w+/=]{11,}))+/;

const OTHER_KEYS =
  /(?<=Private-Lines: \d{1,4}\r?\n)(?:[\w+/=]+\r?\n)+|(?<=AGE-SECRET-KEY-)[A-Z0-9-]{20,}|(?<=client-key-data: ["']?)[\w+/=]{20,}/g;

/** Finds the private keys in any text. Code that only names a key's opening line has none. */
export function privateKeysIn(text: string): Span[] {
  if (!KEY_MARK.test(text)) return [];
  const armored = [...text.matchAll(ARMORED)].flatMap(({ index, 1: opening = '', 2: body = '', 3: closing }) => {
    const offset = index + opening.length;
    if (closing && FULL_LINE.test(body)) return spansOf(BASE64, body, offset);
    return spansOf(/(?<!\\)[^\s\\]+/g, FIRST_LINES.exec(body)?.[0] ?? '', offset);
  });
  return [...armored, ...spansOf(OTHER_KEYS, text)];
}
