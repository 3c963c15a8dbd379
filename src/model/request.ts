import type { Call, Conversation, Note } from '../domain/conversation.ts';
import type { Block } from '../domain/events.ts';
import { renderResult } from '../domain/results.ts';
import type { RunState } from '../domain/state.ts';
import type { Attachments } from '../store/attachments.ts';
import type { ModelProfile, ModelRequest } from './models.ts';

const USUAL_MAX_TOKENS = 32_000;
const CACHED = { cache_control: { type: 'ephemeral' } } as const;

/** A request whose images and PDFs are still to be loaded. */
export interface Draft {
  request: ModelRequest;
  media: { source: { data: string }; attachment: string }[];
}

const text = (words: string): Block => ({ type: 'text', text: words });

function resultBlock({ id, result }: Call, media: Draft['media']): Block {
  if (!result) throw new Error(`The call ${id} has no result, so the model cannot be asked yet.`);
  const block = { type: 'tool_result', tool_use_id: id };
  if (result.status !== 'ok') return { ...block, content: renderResult(result), is_error: true };
  if (!result.media?.length) return { ...block, content: renderResult(result) };
  const attached = result.media.map(({ mediaType, attachment }) => {
    const source = { type: 'base64', media_type: mediaType, data: '' };
    media.push({ source, attachment });
    return { type: mediaType === 'application/pdf' ? 'document' : 'image', source };
  });
  return { ...block, content: [text(renderResult(result)), ...attached] };
}

/** Each request is the one before it with more at the end. Thinking signatures and the prompt cache both need that. */
function messagesOf(
  goal: string,
  { briefing, recap, exchanges, unread }: Conversation,
  media: Draft['media'],
): object[] {
  const messages: object[] = [];
  const said = (notes: Note[]): Block[] => notes.map((note) => text(note.text));
  let pending = [briefing?.opening, goal, recap].flatMap((part) => (part ? text(part) : []));
  for (const { heard, reply, calls } of exchanges) {
    pending.push(...said(heard));
    if (reply.length === 0) continue;
    messages.push({ role: 'user', content: pending }, { role: 'assistant', content: reply });
    pending = calls.map((call) => resultBlock(call, media));
  }
  pending.push(...said(unread));
  return [...messages, { role: 'user', content: pending.with(-1, { ...(pending.at(-1) as Block), ...CACHED }) }];
}

export function draftRequest({ setup, conversation, setbacks }: RunState, profile: ModelProfile): Draft {
  const { system = '', tools = [] } = conversation.briefing ?? {};
  const { effort } = setup.agent;
  const media: Draft['media'] = [];
  const request = {
    model: setup.model,
    max_tokens: setbacks.trail.includes('max_tokens')
      ? profile.maxTokens
      : Math.min(USUAL_MAX_TOKENS, profile.maxTokens),
    system: [{ ...text(system), ...CACHED }],
    tools,
    ...(profile.thinking && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(effort && { output_config: { effort } }),
    messages: messagesOf(setup.goal, conversation, media),
  };
  return { request: request as ModelRequest, media };
}

export async function loadMedia(
  { request, media }: Draft,
  attachments: Attachments,
  runId: string,
): Promise<ModelRequest> {
  for (const { source, attachment } of media)
    source.data = (await attachments.get(runId, attachment)).toString('base64');
  return request;
}
