const withNewlines = (text: string): string => text.replace(/\r\n?/g, '\n');

/** A text box turns every line end into a newline. This gives edited text the ends that the original had. */
export function withLineEndsOf(original: string, edited: string): string {
  const text = withNewlines(edited);
  if (text === withNewlines(original)) return original;
  return original.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text;
}
