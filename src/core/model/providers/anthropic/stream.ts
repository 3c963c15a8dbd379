import type Anthropic from '@anthropic-ai/sdk';
import type { Attempt, ModelProvider } from '../provider.ts';
import { classify } from './faults.ts';
import { createToolInputs } from './tool-inputs.ts';

function lengthOf(delta: Anthropic.RawContentBlockDelta): number {
  const { text, thinking, partial_json } = delta as { text?: string; thinking?: string; partial_json?: string };
  return (text ?? thinking ?? partial_json)?.length ?? 0;
}

/** Calls the Messages API, and reads its stream to the end. */
export function streamingCall({ messages }: Pick<Anthropic, 'messages'>): ModelProvider['call'] {
  return async (request, { signal, body, onDelta, onReceived }) => {
    const stream = messages.stream(request, {
      signal,
      ...(body && { body, headers: { 'content-type': 'application/json' } }),
    });
    const inputs = createToolInputs();
    let soFar: Anthropic.Message | undefined;
    stream.on('streamEvent', (event, snapshot) => {
      inputs.hear(event, snapshot);
      soFar = snapshot;
      if (event.type !== 'content_block_delta') return;
      onReceived(lengthOf(event.delta));
      if (event.delta.type === 'text_delta') onDelta?.('text', event.delta.text);
      if (event.delta.type === 'thinking_delta') onDelta?.('thinking', event.delta.thinking);
    });
    const reported = (): Attempt['reported'] => soFar && { counts: soFar.usage, finished: !!soFar.stop_reason };
    try {
      const { content, stop_reason, stop_details } = await stream.finalMessage();
      const stopDetail = [stop_details?.category, stop_details?.explanation].filter(Boolean).join(': ');
      return { reported: reported(), content: inputs.fill(content), stopReason: String(stop_reason), stopDetail };
    } catch (error) {
      return { reported: reported(), fault: classify(error) };
    }
  };
}
