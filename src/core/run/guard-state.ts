import { type Call, type Conversation, type Exchange, findCall } from './conversation.ts';
import type { IgnoredBy } from './event-readers.ts';
import type { RunEvent } from './events.ts';
import type { RunSetup } from './run.ts';

/** The error codes that mean "policy forbids this", as opposed to "this did not work". */
const FORBIDDEN = new Set([
  'not_allowed',
  'outside_workspace',
  'reserved_path',
  'human_only',
  'forbidden',
  'address_refused',
]);

/** A command that exits with 1, prints nothing and changes nothing has answered "no", as grep does. It has not failed. */
export const QUIET_EXIT = 'quiet_exit';

const EXTERNAL_CALLS_KEPT = 10;

/** How a run has behaved, for the guards and the policy to judge by. */
export interface GuardState {
  /** Each external tool's latest calls. `unconfirmed` lists those that may have gone out unknown to the model. */
  external: Map<string, { calls: string[]; unconfirmed?: string[] }>;
  /** Writes and external calls that failed and have not succeeded since, keyed by target file or by tool. */
  failures: Map<string, { label: string; turn: number }>;
  succeeded: Set<string>;
  violations: number;
  restricted: boolean;
  delegated: boolean;
  /** Whether a sub-agent may have sent out something that the model does not know of. */
  mayRepeatSubAgent: boolean;
  /** `reminders` and `sendBacks` are reset when a person intervenes. */
  reminders: number;
  sendBacks: number;
  /** The turns that the repeat guard examines. A compaction keeps them, and a person's intervention clears them. */
  recentTurns: Exchange[];
  mostRecentTurns: number;
  steppedInAt: string;
  lastRepeatGuard: number;
}

export function newGuardState({ lineage, guards }: RunSetup): GuardState {
  return {
    external: new Map(),
    failures: new Map(),
    succeeded: new Set(),
    violations: 0,
    restricted: lineage?.restricted ?? false,
    delegated: false,
    mayRepeatSubAgent: lineage?.wary ?? false,
    reminders: 0,
    sendBacks: 0,
    recentTurns: [],
    mostRecentTurns: Math.max(guards.repeatPause, guards.pollPause) * guards.repeatWithinTurns,
    steppedInAt: '',
    lastRepeatGuard: 0,
  };
}

/** The external calls that may have gone out without the model knowing. */
export function unconfirmedCalls({ external }: GuardState): string[] {
  return [...external.values()].flatMap(({ unconfirmed = [] }) => unconfirmed);
}

/** Whether the run, or a sub-agent of it, may have sent out something that the model does not know of. */
export function hasUnconfirmedCalls(guardState: GuardState): boolean {
  return guardState.mayRepeatSubAgent || unconfirmedCalls(guardState).length > 0;
}

function targetOf({ tool, input, started, effect }: Call): string {
  const { path, from } = (input ?? {}) as Record<string, unknown>;
  const file = (started?.effect ?? effect) === 'write' ? (path ?? from) : undefined;
  return typeof file === 'string' ? `file:${file.replace(/^\.\//, '')}` : `tool:${tool}`;
}

function noteResult(guardState: GuardState, { data }: RunEvent<'tool.finished'>, conversation: Conversation): void {
  const record = guardState.external.get(data.tool);
  if (record && data.status === 'unknown') record.unconfirmed = record.calls;
  if (data.code === 'child_outcome_unknown') guardState.mayRepeatSubAgent = true;
  if (FORBIDDEN.has(data.code ?? '')) guardState.violations += 1;

  const call = findCall(conversation, data.callId);
  if (!call) return;
  if (data.status === 'ok') guardState.succeeded.add(data.tool);
  if ((call.started?.effect ?? call.effect) === 'read' || data.status === 'denied' || data.code === QUIET_EXIT) return;
  const turn = conversation.latest?.turn ?? 0;
  // Only a call from a later turn, made after the model saw the failure, can resolve the failure.
  const mended = [targetOf(call), `tool:${call.tool}`].filter(
    (key) => (guardState.failures.get(key)?.turn ?? turn) < turn,
  );
  if (data.status === 'ok') for (const key of mended) guardState.failures.delete(key);
  else guardState.failures.set(targetOf(call), { label: `${call.label} (${data.code ?? data.status})`, turn });
}

export function advanceGuardState(guardState: GuardState, event: RunEvent, conversation: Conversation): void {
  const steppedIn = (): GuardState =>
    Object.assign(guardState, { reminders: 0, sendBacks: 0, recentTurns: [], steppedInAt: event.at });

  switch (event.type) {
    case 'tool.started': {
      if (event.data.effect !== 'external') break;
      const { calls = [], unconfirmed } = guardState.external.get(event.data.tool) ?? {};
      const latest = [...calls, `${event.data.label} at ${event.at}`].slice(-EXTERNAL_CALLS_KEPT);
      guardState.external.set(event.data.tool, { calls: latest, unconfirmed });
      break;
    }
    case 'run.delegating':
      guardState.delegated = true;
      break;
    case 'tool.finished':
      noteResult(guardState, event, conversation);
      break;
    case 'model.replied':
      if (event.data.calls.length > 0) guardState.reminders = 0;
      guardState.recentTurns = guardState.recentTurns
        .concat(conversation.latest ?? [])
        .slice(-guardState.mostRecentTurns);
      break;
    case 'notice.sent':
      if (event.data.kind === 'reminder') guardState.reminders += 1;
      break;
    case 'guard.triggered':
      if (event.data.guard === 'unresolved_failure') guardState.failures.clear();
      if (event.data.guard === 'requirements') guardState.sendBacks += 1;
      if (event.data.guard === 'trespass') guardState.restricted = true;
      if (event.data.guard === 'repeat') guardState.lastRepeatGuard = event.seq;
      break;
    case 'run.status':
      if (event.data.status === 'completed') guardState.failures.clear();
      if (event.data.by && event.data.status !== 'paused') steppedIn();
      break;
    case 'message.received':
      steppedIn();
      break;
    case 'run.rewound':
    case 'run.forked':
      for (const [tool, calls] of Object.entries('sent' in event.data ? event.data.sent : {})) {
        guardState.external.set(tool, { calls });
      }
      for (const record of guardState.external.values()) record.unconfirmed = record.calls;
      guardState.mayRepeatSubAgent ||= guardState.delegated;
      steppedIn();
      break;
    default:
      event.type satisfies IgnoredBy<'guards'>;
  }
}
