// The rules of the Messages API that a client can break, so that the fake refuses what the real one would.
import { createHash } from 'node:crypto';

const KNOWN_FIELDS = [
  'model',
  'max_tokens',
  'messages',
  'system',
  'tools',
  'tool_choice',
  'thinking',
  'stream',
  'cache_control',
  'output_config',
];

export const blocksIn = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

export class Refused extends Error {}

function demand(condition, complaint) {
  if (!condition) throw new Refused(complaint);
}

function checkContent(blocks) {
  for (const block of blocks) {
    if (block.type === 'text') demand(block.text.trim(), 'text blocks must contain non-whitespace text');
    if (block.type !== 'tool_result') continue;
    const inner = blocksIn(block.content);
    if (block.is_error)
      demand(inner.length > 0 && inner.every(({ type }) => type === 'text'), 'an error result must be text');
    checkContent(inner);
  }
}

/** Throws `Refused`, or returns the signature that binds the next thinking block to this request. */
export function checkRequest(request) {
  const { messages, tools = [], system } = request;
  for (const field of Object.keys(request))
    demand(KNOWN_FIELDS.includes(field), `${field}: Extra inputs are not permitted`);
  demand(!/(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(request)), 'no low surrogate');
  demand(
    messages[0]?.role === 'user' && messages.at(-1).role === 'user',
    'the first and last messages must be from the user',
  );
  demand(JSON.stringify(request).split('"cache_control":').length <= 5, 'A maximum of 4 blocks with cache_control');
  demand(new Set(tools.map(({ name }) => name)).size === tools.length, 'Tool names must be unique');
  for (const { name, input_schema: schema } of tools) {
    demand(/^[\w-]{1,128}$/.test(name), `${name}: tool names should match pattern`);
    demand(schema.type === 'object' && !schema.anyOf && !schema.oneOf && !schema.allOf, `${name}: bad input_schema`);
  }
  checkContent(blocksIn(system));

  const prefix = createHash('sha256');
  const absorb = ({ cache_control: _, ...block }) => prefix.update(JSON.stringify(block));
  for (const block of [...tools, ...blocksIn(system)]) absorb(block);

  const usedIds = new Set();
  let unanswered: string[] = [];
  for (const { role, content } of messages) {
    const blocks = blocksIn(content);
    checkContent(blocks);
    demand(blocks.length > 0, 'messages must have non-empty content');
    demand(blocks.at(-1).type !== 'thinking', 'the final block cannot be thinking');
    const answers = blocks.flatMap((block, index) =>
      block.type === 'tool_result' ? { index, id: block.tool_use_id } : [],
    );
    demand(
      answers.every(({ index }) => index < answers.length),
      'tool results must come first',
    );
    demand(
      String(answers.map(({ id }) => id).sort()) === String(unanswered.toSorted()),
      'tool_use ids and results do not pair up',
    );
    unanswered = blocks.flatMap((block) => (block.type === 'tool_use' ? block.id : []));
    for (const id of unanswered) demand(!usedIds.has(id) && usedIds.add(id), 'tool_use ids must be unique');
    for (const block of blocks) {
      if (block.type !== 'thinking') absorb({ role, ...block });
      else demand(block.signature === prefix.copy().digest('hex'), 'thinking is bound to a different conversation');
    }
  }
  return prefix.digest('hex');
}
