import type Anthropic from '@anthropic-ai/sdk';
import type { Block } from '../../../run/events.ts';
import { parseJson } from '../../../run/json.ts';

export interface ToolInputs {
  hear(event: Anthropic.MessageStreamEvent, snapshot: Anthropic.Message): void;
  /** The reply's blocks with their inputs. An input that is not JSON stays text. */
  fill(content: Anthropic.ContentBlock[]): Block[];
}

function inputOf(json: string): unknown {
  try {
    return parseJson(json);
  } catch {
    return json;
  }
}

/** Reads the inputs of one reply's calls. The SDK's own parser rounds long integers, and completes broken JSON. */
export function createToolInputs(): ToolInputs {
  const blocks: { opening: Anthropic.ContentBlock; json: string }[] = [];
  return {
    hear(event, { content }) {
      if (event.type === 'content_block_start') blocks.push({ opening: event.content_block, json: '' });
      if (event.type !== 'content_block_delta' || event.delta.type !== 'input_json_delta') return;
      const block = blocks[event.index];
      if (!block) return;
      block.json += event.delta.partial_json;
      // Resetting the block keeps the SDK from parsing the partial JSON itself.
      content[event.index] = { ...block.opening };
    },
    fill: (content) =>
      content.map((block, index) => {
        const json = blocks[index]?.json.trim();
        return { ...block, ...(json && { input: inputOf(json) }) };
      }),
  };
}
