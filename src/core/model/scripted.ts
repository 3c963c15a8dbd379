import type { Block } from '../run/events.ts';
import type { ScriptedReply } from '../run/script.ts';
import type { RunState } from '../run/state.ts';
import { framesOf } from './wire.ts';

/** The model id of a run whose replies come from a script. It costs nothing and needs no key. */
export const SCRIPTED_MODEL = 'scripted';

const RAN_OUT: ScriptedReply = {
  calls: [{ name: 'complete', input: { outcome: 'blocked', summary: 'The script ran out of replies.' } }],
};

/** What is said in a turn, given what the script has for it and whether a call of the turn before went wrong. */
export function replyFor(planned = RAN_OUT, wentWrong = false): ScriptedReply {
  return (wentWrong && planned.onError) || planned;
}

export function nextScriptedReply({ setup, turns, conversation }: RunState): ScriptedReply | undefined {
  const wentWrong = conversation.latest?.calls.some(({ result }) => result?.status !== 'ok');
  return setup.script && replyFor(setup.script[turns], wentWrong);
}

/** The stream in which the Messages API would send a reply. */
export function framesOfReply({ text, calls = [] }: ScriptedReply): string {
  const content: Block[] = [
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map((call) => ({ type: 'tool_use', id: `toolu_${crypto.randomUUID().slice(-12)}`, ...call })),
  ];
  const stop_reason = calls.length > 0 ? 'tool_use' : 'end_turn';
  return framesOf({
    model: SCRIPTED_MODEL,
    content,
    stop_reason,
    usage: { input_tokens: 0, output_tokens: 0 },
  }).join('');
}

/** A `fetch` that answers with one reply, so that a script takes the same path through the SDK as a model does. */
export function scriptedFetch(reply: ScriptedReply): typeof fetch {
  return async () => new Response(framesOfReply(reply), { headers: { 'content-type': 'text/event-stream' } });
}
