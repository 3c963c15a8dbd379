import type { Block } from '../domain/events.ts';
import type { ScriptedReply } from '../domain/script.ts';
import type { RunState } from '../domain/state.ts';
import { framesOf } from './wire.ts';

/** The model id of a run whose replies come from a script. It costs nothing and needs no key. */
export const SCRIPTED_MODEL = 'scripted';

const RAN_OUT: ScriptedReply = {
  calls: [{ name: 'complete', input: { outcome: 'blocked', summary: 'The script ran out of replies.' } }],
};

export function nextScriptedReply({ setup, turns, conversation }: RunState): ScriptedReply | undefined {
  if (!setup.script) return undefined;
  const reply = setup.script[turns] ?? RAN_OUT;
  const wentWrong = conversation.latest?.calls.some(({ result }) => result?.status !== 'ok');
  return (wentWrong && reply.onError) || reply;
}

/** A `fetch` that answers with one reply, so that a script takes the same path through the SDK as a model does. */
export function scriptedFetch({ text, calls = [] }: ScriptedReply): typeof fetch {
  const content: Block[] = [
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map((call) => ({ type: 'tool_use', id: `toolu_${crypto.randomUUID().slice(-12)}`, ...call })),
  ];
  const stop_reason = calls.length > 0 ? 'tool_use' : 'end_turn';
  const frames = framesOf({
    model: SCRIPTED_MODEL,
    content,
    stop_reason,
    usage: { input_tokens: 0, output_tokens: 0 },
  });
  return async () => new Response(frames.join(''), { headers: { 'content-type': 'text/event-stream' } });
}
