/** From `start` up to but not including `end`. */
export interface Span {
  start: number;
  end: number;
}

/** A span and its replacement. */
export interface Splice extends Span {
  text: string;
}

/** Where a global pattern matches in `text`, which itself begins at `offset`. */
export function spansOf(pattern: RegExp, text: string, offset = 0): Span[] {
  return Array.from(text.matchAll(pattern), ({ index, 0: found }) => ({
    start: offset + index,
    end: offset + index + found.length,
  }));
}

/** The spans in order, with those that touch or overlap made one. */
export function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else result.push({ start, end });
  }
  return result;
}

/** Whether each of `inner` lies within one of `outer`. Both must be in order. */
export function coverAll(outer: Span[], inner: Span[]): boolean {
  let index = 0;
  return inner.every((span) => {
    while ((outer[index]?.end ?? Infinity) < span.end) index += 1;
    return (outer[index]?.start ?? Infinity) <= span.start;
  });
}

/** Applies the splices, which must be in order. Their text is Latin-1, so all other bytes are kept exactly. */
export function spliced(bytes: Buffer, splices: Splice[]): Buffer {
  if (splices.length === 0) return bytes;
  const raw = bytes.toString('latin1');
  const parts = splices.map(({ start, text }, index) => raw.slice(splices[index - 1]?.end ?? 0, start) + text);
  return Buffer.from(parts.join('') + raw.slice(splices.at(-1)?.end), 'latin1');
}
