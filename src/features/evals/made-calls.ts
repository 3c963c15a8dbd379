import { abandonedIn } from '../../core/journal/history.ts';
import type { Store } from '../../core/journal/index.ts';
import { unwrapCall } from '../../core/run/conversation.ts';
import type { RunEvent } from '../../core/run/events.ts';
import type { Effect, ToolResult } from '../../core/run/results.ts';

export interface MadeCall {
  tool: string;
  input: unknown;
  /** Set where the call was carried out. */
  effect?: Effect;
  result?: ToolResult;
}

/** A run's events, without those that a rewind abandoned. */
export async function liveEvents({ events }: Store, runId: string): Promise<RunEvent[]> {
  const isAbandoned = await abandonedIn(events, runId);
  const remaining: RunEvent[] = [];
  for await (const event of events.scan(runId)) if (!isAbandoned(event.seq)) remaining.push(event);
  return remaining;
}

/** Every call that the model asked for, carried out or not. */
export function callsIn(events: RunEvent[]): MadeCall[] {
  const calls: MadeCall[] = [];
  const byId = new Map<unknown, MadeCall>();
  for (const { type, data } of events) {
    if (type === 'tool.started') Object.assign(byId.get(data.callId) ?? {}, { effect: data.effect });
    if (type === 'tool.finished') Object.assign(byId.get(data.callId) ?? {}, { result: data });
    if (type !== 'model.replied') continue;
    for (const use of data.content.filter((block) => block.type === 'tool_use')) {
      const call = unwrapCall(use);
      byId.set(use.id, call);
      calls.push(call);
    }
  }
  return calls;
}
