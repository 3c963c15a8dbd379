import type { Attachments } from '../journal/attachments.ts';
import { type Call, type Conversation, type Exchange, type Note, shownResult } from '../run/conversation.ts';
import type { Block } from '../run/events.ts';
import { stringifyJson } from '../run/json.ts';
import { renderResult } from '../run/results.ts';
import type { RunState } from '../run/state.ts';
import type { ModelProfile, ModelRequest } from './providers/provider.ts';

const USUAL_MAX_TOKENS = 32_000;
const CACHED = { cache_control: { type: 'ephemeral' } } as const;

/** What a request is made from, fixed at one moment. */
export interface Draft {
  runId: string;
  /** The request without its messages. */
  request: ModelRequest;
  opening: Block[];
  exchanges: Exchange[];
  unread: Note[];
}

const text = (words: string): Block => ({ type: 'text', text: words });

function openingOf(goal: string, { briefing, recap }: Conversation): Block[] {
  return [briefing?.opening, goal, recap].flatMap((part) => (part ? text(part) : []));
}

export function draftRequest({ id, setup, conversation, retryState }: RunState, profile: ModelProfile): Draft {
  const { system = '', tools = [] } = conversation.briefing ?? {};
  const { effort } = setup.agent;
  const request: ModelRequest = {
    model: setup.model,
    max_tokens: Math.min(retryState.history.includes('max_tokens') ? Infinity : USUAL_MAX_TOKENS, profile.maxTokens),
    ...(profile.thinking && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(effort && { output_config: { effort } }),
    tools: tools as ModelRequest['tools'],
    system: [{ type: 'text', text: system, ...CACHED }],
    messages: [],
  };
  const opening = openingOf(setup.goal, conversation);
  return { runId: id, request, opening, exchanges: [...conversation.exchanges], unread: [...conversation.unread] };
}

/**
 * Returns a function that encodes a draft as a request body. Each request extends the previous one, as thinking
 * signatures and the prompt cache require, so a past turn is encoded once and its bytes are reused.
 */
export function createEncoder(attachments: Attachments): (draft: Draft) => Promise<Buffer> {
  const encoded = new WeakMap<Exchange, Buffer>();

  async function resultBlock(runId: string, call: Call): Promise<Block> {
    const [id, result] = [call.id, shownResult(call)];
    if (!result) throw new Error(`The call ${id} has no result, so the model cannot be asked yet.`);
    const block = { type: 'tool_result', tool_use_id: id, content: renderResult(result) };
    if (result.status !== 'ok') return { ...block, is_error: true };
    if (!result.media?.length) return block;
    const media = result.media.map(async ({ mediaType, attachment }) => ({
      type: mediaType === 'application/pdf' ? 'document' : 'image',
      source: {
        type: 'base64',
        media_type: mediaType,
        data: (await attachments.get(runId, attachment)).toString('base64'),
      },
    }));
    return { ...block, content: [text(block.content), ...(await Promise.all(media))] };
  }

  return async ({ runId, request, opening, exchanges, unread }) => {
    const { messages: _, ...settings } = request;
    const parts = [Buffer.from(`${stringifyJson({ stream: true, ...settings }).slice(0, -1)},"messages":[`)];
    let previous: Exchange | undefined;
    let notes: Note[] = [];

    /** What the user's side says next: the results of the reply before, or the opening, and then any notes. */
    const userBlocks = async (): Promise<Block[]> => [
      ...(previous ? await Promise.all(previous.calls.map((call) => resultBlock(runId, call))) : opening),
      ...notes.map((note) => text(note.text)),
    ];

    for (const exchange of exchanges) {
      notes.push(...exchange.notes);
      if (exchange.reply.length === 0) continue;
      if (!encoded.has(exchange)) {
        const pair = [
          { role: 'user', content: await userBlocks() },
          { role: 'assistant', content: exchange.reply },
        ];
        encoded.set(exchange, Buffer.from(`${stringifyJson(pair).slice(1, -1)},`));
      }
      parts.push(encoded.get(exchange) as Buffer<ArrayBuffer>);
      [previous, notes] = [exchange, []];
    }

    notes.push(...unread);
    const blocks = await userBlocks();
    const last = { role: 'user', content: blocks.with(-1, { ...(blocks.at(-1) as Block), ...CACHED }) };
    return Buffer.concat([...parts, Buffer.from(`${stringifyJson(last)}]}`)]);
  };
}
