import type { Block, CallPlan } from '../run/events.ts';
import { isObject, isTooDeep } from '../run/json.ts';
import { holdsSecret } from '../run/redaction.ts';
import type { RunState } from '../run/state.ts';
import { asName, type Redact } from '../run/text.ts';

export interface UsableReply {
  content: Block[];
  calls: CallPlan[];
}

function isWellFormed(block: Block): boolean {
  return (
    typeof block.type === 'string' && (block.type !== 'text' || typeof block.text === 'string') && !isTooDeep(block)
  );
}

/** Some servers number their calls afresh in each reply. The API, and the journal, need each id to be new. */
function isNewId(id: unknown, { conversation }: RunState, earlier: CallPlan[]): id is string {
  const isIn = (calls: CallPlan[]): boolean => calls.some((call) => call.id === id);
  const isTaken = isIn(earlier) || conversation.exchanges.some(({ calls }) => isIn(calls));
  return typeof id === 'string' && /^[\w-]{1,128}$/.test(id) && !isTaken;
}

/** Makes a reply safe to journal and to send back to the API. A call whose input had to change gets a `flaw`. */
export function usableReply(
  blocks: Block[],
  state: RunState,
  planCall: (state: RunState, use: Block) => CallPlan,
  redact: Redact,
): UsableReply {
  const { content, calls }: UsableReply = { content: [], calls: [] };
  for (const [index, block] of blocks.entries()) {
    if (block.type !== 'tool_use') {
      if (isWellFormed(block)) content.push(block);
      continue;
    }
    const given = block.input ?? {};
    const isReadable = isObject(given) && !isTooDeep(given);
    const essentials = {
      type: block.type,
      id: isNewId(block.id, state, calls) ? block.id : `toolu_turn${state.turns + 1}_${index}`,
      name: asName(block.name),
      input: isReadable ? given : {},
    };
    const use = isTooDeep({ ...block, input: null }) ? essentials : { ...block, ...essentials };
    const secret = holdsSecret(use.input, redact) ? 'secret' : undefined;
    content.push(use);
    calls.push({ ...planCall(state, use), flaw: isReadable ? secret : 'unreadable' });
  }
  return { content, calls };
}
