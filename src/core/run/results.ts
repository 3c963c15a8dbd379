import { z } from 'zod';
import type { Problem } from './problem.ts';
import { count, head, oneLine, paragraphs } from './text.ts';

/** How much of a result the model is shown at once, in characters. */
export const SHOWN_LENGTH = 40_000;

export const Effect = z.enum(['read', 'write', 'external']);
export type Effect = z.infer<typeof Effect>;

/** One state of a file. `mode` is that of `lstat`; a link's content is its target. */
export const FileVersion = z.object({ hash: z.string(), mode: z.number() });
export type FileVersion = z.infer<typeof FileVersion>;

export function sameVersion(a: FileVersion | null, b: FileVersion | null): boolean {
  return a?.hash === b?.hash && a?.mode === b?.mode;
}

/** null stands for no file. The snapshots keep both contents, so that a change can be shown and undone. */
export const FileChange = z.object({
  path: z.string(),
  before: FileVersion.nullable(),
  after: FileVersion.nullable(),
});
export type FileChange = z.infer<typeof FileChange>;

/** A file's content as the run last knew it. */
export const SeenFile = z.object({ path: z.string(), hash: z.string().nullable() });
export type SeenFile = z.infer<typeof SeenFile>;

export const ToolResult = z.object({
  status: z.enum(['ok', 'error', 'denied', 'unknown']),
  code: z.string().optional(),
  summary: z.string(),
  text: z.string().optional().describe('The data, as the model was shown it.'),
  whole: z.string().optional().describe('The attachment that holds all the data, where `text` is cut.'),
  media: z.array(z.object({ mediaType: z.string(), attachment: z.string() })).optional(),
  saw: z.array(SeenFile).optional(),
  changes: z.array(FileChange).optional(),
});
export type ToolResult = z.infer<typeof ToolResult>;

export function renderResult({ status, code, summary, text }: ToolResult): string {
  return paragraphs(`${status}${code ? ` (${code})` : ''}: ${summary}`, text);
}

/** The start and the end of a long result, and between them the way to get the rest. */
export function shorten(text: string, callId: string, length = SHOWN_LENGTH): string {
  if (text.length <= length) return text;
  const start = head(text, Math.floor(length * 0.8));
  const end = text.slice(head(text, text.length - Math.floor(length * 0.2)).length);
  const rest = JSON.stringify({ name: 'read_result', input: { callId, offset: start.length } });
  const missing = count(text.length - start.length - end.length, 'character');
  return `${start}\n\n[Cut: ${missing} are not shown. Read on with call_tool ${rest}.]\n\n${end}`;
}

export function problemResult({ code, message, hint }: Problem): ToolResult {
  const summary = oneLine(message, 500);
  return { status: 'error', code, summary, text: paragraphs(summary !== message && message, hint) };
}

export const OUTCOME_UNKNOWN = 'outcome_unknown';

export function outcomeUnknown(cause: string): ToolResult {
  return {
    status: 'unknown',
    code: OUTCOME_UNKNOWN,
    summary: `The outcome is unknown: ${cause}`,
    text: 'The call may or may not have taken effect. Check before you repeat it; if you cannot check, tell the user.',
  };
}
