import type { Block } from '../../core/run/events.ts';
import { stringifyJson } from '../../core/run/json.ts';

/** A finished reply of the Messages API. */
export interface WireMessage {
  model: string;
  content: Block[];
  stop_reason: string;
  usage: Record<string, number>;
}

const frame = (type: string, data: object = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;

function openingAndDeltas(block: Block): [Block, ...object[]] {
  if (block.type === 'tool_use') {
    return [
      { ...block, input: {} },
      { type: 'input_json_delta', partial_json: stringifyJson(block.input) },
    ];
  }
  if (block.type === 'thinking') {
    return [
      { ...block, thinking: '', signature: '' },
      { type: 'thinking_delta', thinking: block.thinking },
      { type: 'signature_delta', signature: block.signature },
    ];
  }
  return [
    { ...block, text: '' },
    { type: 'text_delta', text: block.text },
  ];
}

/** The server-sent events that stream a reply. */
export function framesOf({ model, content, stop_reason, usage }: WireMessage): string[] {
  const opening = { id: 'msg_scripted', type: 'message', role: 'assistant', model, content: [], stop_reason: null };
  return [
    frame('message_start', { message: { ...opening, usage: { ...usage, output_tokens: 0 } } }),
    ...content.flatMap((block, index) => {
      const [content_block, ...deltas] = openingAndDeltas(block);
      return [
        frame('content_block_start', { index, content_block }),
        ...deltas.map((delta) => frame('content_block_delta', { index, delta })),
        frame('content_block_stop', { index }),
      ];
    }),
    frame('message_delta', { delta: { stop_reason }, usage }),
    frame('message_stop'),
  ];
}
