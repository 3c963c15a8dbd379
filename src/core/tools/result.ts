import type { Store } from '../journal/index.ts';
import type { Call } from '../run/conversation.ts';
import { stringifyJson } from '../run/json.ts';
import { codeOf, messageOf, Problem } from '../run/problem.ts';
import { redactValue } from '../run/redaction.ts';
import { OUTCOME_UNKNOWN, problemResult, SHOWN_LENGTH, shorten, type ToolResult } from '../run/results.ts';
import { clip, oneLine, paragraphs } from '../run/text.ts';
import type { Media, ToolOutput } from './tool.ts';

const FILE_ERRORS: Record<string, [code: string, message: string, hint: string]> = {
  EACCES: ['no_permission', 'The server has no permission for this file.', 'Tell the user which file it is.'],
  EEXIST: ['bad_path', 'A file stands where the path needs a folder.', 'Choose another path.'],
  ENOTDIR: ['bad_path', 'A file stands where the path needs a folder.', 'Choose another path.'],
  ENOSPC: ['disk_full', 'The disk is full, so nothing was written.', 'Tell the user.'],
};

/** Whatever a tool threw, as a result for the model. */
export function errorResult(error: unknown): ToolResult {
  const [code, message, hint] = FILE_ERRORS[codeOf(error) ?? ''] ?? [
    'tool_failed',
    messageOf(error),
    'Check the input, try another way, or report the failure.',
  ];
  const problem = error instanceof Problem ? error : new Problem(code, message, { hint });
  const result = problemResult(problem);
  const advice = problem.code === 'invalid_input' && 'Fix the input and call again. find_tools shows the schema.';
  return { ...result, text: clip(paragraphs(result.text, advice), SHOWN_LENGTH) };
}

/** Stores long or binary output as attachments, and returns a result that refers to them. */
export async function storeOutput(
  { attachments, redact }: Store,
  runId: string,
  call: Call,
  output: ToolOutput,
): Promise<ToolResult> {
  const { summary, data, error, saw, changes } = output;
  const whole = typeof data === 'string' ? redact(data) : (stringifyJson(redactValue(data, redact)) ?? '');
  const keep = async ({ mediaType, bytes }: Media) => ({
    mediaType,
    attachment: await attachments.put(runId, bytes),
  });
  const failure = error === OUTCOME_UNKNOWN ? 'unknown' : 'error';
  return {
    status: error ? failure : 'ok',
    code: error,
    summary: oneLine(summary, 500),
    text: shorten(whole, call.id) || undefined,
    whole: whole.length > SHOWN_LENGTH ? await attachments.put(runId, Buffer.from(whole)) : undefined,
    media: output.media && (await Promise.all(output.media.map(keep))),
    saw,
    changes,
  };
}

/** Tells the model that a person approved the call, and what actually ran if the approver edited the input. */
export function notingApproval(result: ToolResult, { approval, edited, input }: Call): ToolResult {
  if (!approval?.approved) return result;
  if (!edited) return { ...result, summary: `${result.summary} The call was approved first.` };
  const note = `The approver changed the input first. What ran: ${clip(stringifyJson(input), SHOWN_LENGTH / 2)}`;
  return { ...result, text: paragraphs(note, result.text) };
}
