import { Problem } from '../run/problem.ts';
import type { Splice } from './spans.ts';

/** Latin-1 has one character per byte, so unreplaced bytes are kept exactly, whatever the file's encoding. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
const withLf = (text: string): string => text.replaceAll('\r\n', '\n');

function sharedLength(a: string, b: string, at: (text: string, index: number) => string | undefined): number {
  let length = 0;
  while (length < Math.min(a.length, b.length) && at(a, length) === at(b, length)) length += 1;
  return length;
}

function findAll(text: string, needle: string, step: number): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(needle); at !== -1; at = text.indexOf(needle, at + step)) starts.push(at);
  return starts;
}

/** Returns a function that maps an index in `withLf(raw)` to the index in `raw`. Call it with ascending indexes. */
function indexMapper(raw: string): (plainIndex: number) => number {
  let [dropped, nextCrLf] = [0, raw.indexOf('\r\n')];
  return (plainIndex) => {
    for (; nextCrLf !== -1 && nextCrLf < plainIndex + dropped; dropped += 1)
      nextCrLf = raw.indexOf('\r\n', nextCrLf + 2);
    return plainIndex + dropped;
  };
}

/** Returns a function that gives the line ending at an index. Call it with ascending indexes. */
function lineEndFinder(raw: string): (index: number) => string {
  const lastLf = raw.lastIndexOf('\n');
  let lf = -1;
  return (index) => {
    // An unfinished last line counts as ending like the one before it.
    if (lf < index) lf = index > lastLf ? lastLf : raw.indexOf('\n', index);
    return raw[lf - 1] === '\r' ? '\r\n' : '\n';
  };
}

/**
 * The splices that replace `old` with `next`, treating LF and CRLF as equal. Only the part that differs is touched, and
 * inserted lines get the line ending of the line that they go into.
 */
export function replacementsIn(file: Buffer, old: string, next: string, all: boolean): Splice[] {
  const raw = file.toString('latin1');
  const [needle, replacement] = [withLf(asBytes(old)), withLf(asBytes(next))];
  if (needle === replacement) throw new Problem('no_change', '`old` and `new` are the same, so nothing would change.');

  const starts = findAll(withLf(raw), needle, all ? needle.length : 1);
  if (starts.length === 0) {
    throw new Problem('no_match', 'The file does not contain `old`.', {
      hint: 'Read the file, and copy the text exactly, with its spaces and tabs.',
    });
  }
  if (starts.length > 1 && !all) {
    throw new Problem('ambiguous_match', `The file contains \`old\` ${starts.length} times.`, {
      hint: 'Add the lines around it to single one out, or set `all` to replace each.',
    });
  }

  const lead = sharedLength(needle, replacement, (text, index) => text[index]);
  const trail = sharedLength(needle.slice(lead), replacement.slice(lead), (text, index) => text.at(-1 - index));
  const inserted = replacement.slice(lead, replacement.length - trail);

  const rawIndexOf = indexMapper(raw);
  const lineEndAt = lineEndFinder(raw);

  return starts.map((start) => {
    const from = rawIndexOf(start + lead);
    const text = inserted.includes('\n') ? inserted.replaceAll('\n', lineEndAt(from)) : inserted;
    return { start: from, end: rawIndexOf(start + needle.length - trail), text };
  });
}
