import { Problem } from '../run/problem.ts';
import { REDACTED } from '../run/text.ts';
import { replacementsIn } from './replace.ts';
import { assertNoMask, maskWouldBeWritten, secretsIn } from './secrets.ts';
import { coverAll, type Span, type Splice, spliced } from './spans.ts';

export interface Edit {
  old: string;
  new: string;
  all?: boolean;
}

const overlap = (a: Span, b: Span): boolean => a.start < b.end && b.start < a.end;

/** Returns a function that maps a span to its position after the splices. Call it with ascending positions. */
function placeAfter(splices: Splice[]): (start: number, length: number) => Span {
  let [passed, growth] = [0, 0];
  return (start, length) => {
    for (let next = splices[passed]; next && next.end <= start; next = splices[++passed])
      growth += next.text.length - (next.end - next.start);
    return { start: start + growth, end: start + growth + length };
  };
}

/**
 * Applies an edit that was written against the masked file. `old` is matched against the masked text, so it cannot be
 * used to guess a secret. Each secret is either kept and still masked afterwards, or replaced whole.
 */
export function editMasked(names: [string, ...string[]], file: Buffer, edit: Edit): { bytes: Buffer; count: number } {
  const secrets = secretsIn(names, file);
  const masked = spliced(file, secrets);
  const changes = replacementsIn(masked, edit.old, edit.new, edit.all ?? false);
  assertNoMask(names, Buffer.from(changes[0]?.text ?? '', 'latin1'), file);

  const [inMasked, inEdited] = [placeAfter(secrets), placeAfter(changes)];
  const unmaskings = secrets.map(({ start, end, text: mask }) => ({
    ...inMasked(start, mask.length),
    text: file.toString('latin1', start, end),
  }));
  const kept = unmaskings.filter((mask) => {
    const touching = changes.filter((change) => overlap(change, mask));
    // Where an edit drops one mask and rewrites the text before another, it is not clear which secret is to stay.
    const isUnclear = edit.new.includes(REDACTED) && touching.some(({ text }) => text !== '');
    if (isUnclear || (touching.length > 0 && !coverAll(touching, [mask]))) throw maskWouldBeWritten(names[0]);
    return touching.length === 0;
  });
  const restorings = kept.map((mask) => ({ ...mask, ...inEdited(mask.start, mask.end - mask.start) }));
  const bytes = spliced(spliced(masked, changes), restorings);

  const inResult = placeAfter(restorings);
  const restored = restorings.map(({ start, text }) => inResult(start, text.length));
  if (restored.length > 0 && !coverAll(secretsIn(names, bytes), restored)) {
    throw new Problem('hidden_secret', `After this edit, a secret in ${names[0]} would no longer be masked.`, {
      hint: 'Keep the name and the quotes of a secret, and the lines around a key.',
    });
  }
  return { bytes, count: changes.length };
}
