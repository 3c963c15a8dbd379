import type { Block } from '../../run/events.ts';
import type { ScriptedReply } from '../../run/script.ts';
import type { RunState } from '../../run/state.ts';
import type { ModelProvider, Reply } from './provider.ts';

/** The model id of a run whose replies come from a script. It costs nothing and needs no key. */
export const SCRIPTED_MODEL = 'scripted';

const RAN_OUT: ScriptedReply = {
  calls: [{ name: 'complete', input: { outcome: 'blocked', summary: 'The script ran out of replies.' } }],
};

/** A turn's scripted reply, or its `onError` variant if a call of the previous turn failed. */
export function replyFor(planned = RAN_OUT, wentWrong = false): ScriptedReply {
  return (wentWrong && planned.onError) || planned;
}

export function nextScriptedReply({ setup, turns, conversation }: RunState): ScriptedReply | undefined {
  const wentWrong = conversation.latest?.calls.some(({ result }) => result?.status !== 'ok');
  return setup.script && replyFor(setup.script[turns], wentWrong);
}

/** A script's reply as a model would give it. */
export function asModelReply({ text, calls = [] }: ScriptedReply): Reply {
  const content: Block[] = [
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map((call) => ({ type: 'tool_use', id: `toolu_${crypto.randomUUID().slice(-12)}`, ...call })),
  ];
  return { content, stopReason: calls.length > 0 ? 'tool_use' : 'end_turn' };
}

export const scriptedProvider: ModelProvider = {
  profile: async () => ({ window: 200_000, maxTokens: 32_000, thinking: false }),
  diagnose: async () => undefined,
  async call(_request, { scripted = RAN_OUT, signal, onDelta }) {
    if (signal?.aborted) return { fault: { kind: 'passing', rateLimit: false, message: 'The call was aborted.' } };
    if (scripted.text) onDelta?.('text', scripted.text);
    return asModelReply(scripted);
  },
};
