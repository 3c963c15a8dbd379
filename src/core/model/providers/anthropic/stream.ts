// The SDK's own reader of streams rounds long integers, completes broken JSON, and fails where `usage` is missing.
import { type Anthropic, APIError } from '@anthropic-ai/sdk';
import { Stream } from '@anthropic-ai/sdk/core/streaming';
import type { Block } from '../../../run/events.ts';
import { parseJson } from '../../../run/json.ts';
import type { Attempt, ModelProvider, Reply, TokenCounts } from '../provider.ts';
import { classify } from './faults.ts';

const LONGEST_SILENCE_MS = 300_000;

type Listeners = Parameters<ModelProvider['call']>[1];

/** A reply as far as it has come. */
interface Draft {
  blocks: { index: number; block: Block; json: string }[];
  counts?: TokenCounts;
  stop?: Anthropic.RawMessageDeltaEvent['delta'];
  isWhole?: boolean;
}

function jsonOrText(text: string): ReturnType<typeof parseJson> {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

function extend(open: Draft['blocks'][number], delta: Anthropic.RawContentBlockDelta, listeners: Listeners): void {
  const write = (field: 'text' | 'thinking', text = ''): void => {
    open.block[field] = `${(open.block[field] as string | undefined) ?? ''}${text}`;
    listeners.onReceived(text.length);
    listeners.onDelta?.(field, text);
  };
  if (delta.type === 'text_delta' && open.block.type === 'text') write('text', delta.text);
  if (delta.type === 'thinking_delta' && open.block.type === 'thinking') write('thinking', delta.thinking);
  if (delta.type === 'signature_delta' && open.block.type === 'thinking') open.block.signature = delta.signature;
  if (delta.type !== 'input_json_delta' || !delta.partial_json) return;
  open.json += delta.partial_json;
  listeners.onReceived(delta.partial_json.length);
}

function advance(draft: Draft, data: string, listeners: Listeners): void {
  const event: Anthropic.RawMessageStreamEvent = parseJson(data);
  switch (event.type) {
    case 'message_start':
      if (draft.counts) throw new Error('The stream began a second reply.');
      draft.counts = { ...event.message.usage };
      break;
    case 'content_block_start': {
      const block: Block = { ...event.content_block };
      draft.blocks.push({ index: event.index, block, json: '' });
      // Some servers send a call's whole input here.
      if (Object.keys(block.input ?? {}).length > 0) listeners.onReceived(data.length);
      break;
    }
    case 'content_block_delta': {
      const open = draft.blocks.findLast(({ index }) => index === event.index);
      if (open) extend(open, event.delta, listeners);
      break;
    }
    case 'message_delta': {
      // These counts are totals. The opening one of the output is never the last word.
      const totals = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
      draft.counts = { ...draft.counts, output_tokens: undefined, ...Object.fromEntries(totals) };
      draft.stop = event.delta;
      break;
    }
    case 'message_stop':
      draft.isWhole = true;
      break;
    default:
  }
}

/** An input that is not JSON stays text. */
function replyOf({ blocks, stop, isWhole }: Draft): Reply {
  if (!isWhole) throw new Error('The stream ended before the reply did.');
  return {
    content: blocks.map(({ block, json }) => (json.trim() ? { ...block, input: jsonOrText(json) } : block)),
    stopReason: String(stop?.stop_reason ?? null),
    stopDetail: [stop?.stop_details?.category, stop?.stop_details?.explanation].filter(Boolean).join(': '),
  };
}

/** Calls the Messages API, and reads its stream to the end. */
export function streamingCall({ messages }: Pick<Anthropic, 'messages'>): ModelProvider['call'] {
  return async (request, options) => {
    const hangUp = new AbortController();
    const signal = AbortSignal.any([hangUp.signal, options.signal ?? hangUp.signal]);
    const encoded = options.body && { body: options.body, headers: { 'content-type': 'application/json' } };
    const draft: Draft = { blocks: [] };
    const reported = (): Attempt['reported'] =>
      draft.counts && { counts: draft.counts, finished: !!draft.stop?.stop_reason };
    let silence: NodeJS.Timeout | undefined;
    try {
      const response = await messages.create({ ...request, stream: true }, { signal, ...encoded }).asResponse();
      silence = setTimeout(() => hangUp.abort(), LONGEST_SILENCE_MS);
      for await (const { event, data } of Stream.rawEvents(response)) {
        silence.refresh();
        if (event === 'error') {
          const body = jsonOrText(data);
          throw new APIError(undefined, body, undefined, response.headers, body?.error?.type);
        }
        if (event && event !== 'ping' && data) advance(draft, data, options);
      }
      return { reported: reported(), ...replyOf(draft) };
    } catch (error) {
      const cause = hangUp.signal.aborted ? new Error('The reply fell silent.') : error;
      return { reported: reported(), fault: classify(cause) };
    } finally {
      clearTimeout(silence);
      hangUp.abort();
    }
  };
}
