import type { Limits } from './agent.ts';
import { advanceConversation, type Conversation, keepMessage, newConversation } from './conversation.ts';
import type { IgnoredBy } from './event-readers.ts';
import type { DataOf, EventType, RunEvent } from './events.ts';
import { advanceGuardState, type GuardState, newGuardState } from './guard-state.ts';
import { openQuestion } from './questions.ts';
import { describeRun, hasEnded, type OwnRun, type Progress, type RunSetup, type StatusInfo } from './run.ts';
import { advanceStepClaims, noStepClaims, type StepClaims } from './step-claims.ts';
import { addUsage, NO_USAGE, type Usage } from './usage.ts';

/** The failed model calls since the last reply. Every kind of retry is bounded by this record. */
interface RetryState {
  retries: number;
  /** Spent in the calls that failed, and between them. */
  waitedMs: number;
  /** In order: the reason for each discarded reply, and each repair or compaction of the context. */
  history: string[];
}

/** A run's state: a fold of its journal by `advance`. It is never stored. */
export interface RunState {
  id: string;
  seq: number;
  createdAt: string;
  updatedAt: string;
  setup: RunSetup;
  statusInfo: StatusInfo;
  limits: Limits;
  usage: Usage;
  turns: number;
  cancelling: boolean;
  /** The Temporal execution that may act for the run. */
  execution: string | null;
  steps: StepClaims;
  /** The activity that last failed the run. */
  failedBy?: string;
  /** An undo that has begun and not ended. The run waits for it. */
  restoring?: RunEvent<'files.restoring'>;
  retryState: RetryState;
  guardState: GuardState;
  /** The sub-agents, at any depth, that wait for a person. Only a root has any. */
  waitingChildren: Map<string, DataOf<'child.waiting'>>;
  /** For idempotency: the time at which each message or rating was stored, by request id. */
  requests: Map<string, string>;
  conversation: Conversation;
}

/** One atomic change to a run. `emit` advances `state` at once; the events are stored together or not at all. */
export interface Transaction {
  readonly state: RunState;
  readonly now: number;
  emit<Type extends EventType>(type: Type, data: DataOf<Type>): void;
}

const QUEUED: StatusInfo = { status: 'queued', reason: null, result: null, error: null };
const noRetries = (): RetryState => ({ retries: 0, waitedMs: 0, history: [] });

export function newState(id: string, { at, data: setup }: RunEvent<'run.created'>): RunState {
  return {
    id,
    seq: 1,
    createdAt: at,
    updatedAt: at,
    setup,
    statusInfo: QUEUED,
    limits: setup.limits,
    usage: NO_USAGE,
    turns: 0,
    cancelling: false,
    execution: null,
    steps: noStepClaims(),
    retryState: noRetries(),
    guardState: newGuardState(setup),
    waitingChildren: new Map(),
    requests: new Map(),
    conversation: newConversation(),
  };
}

function changeStatus(state: RunState, { status, reason, result, error }: StatusInfo): void {
  if (hasEnded(state.statusInfo.status)) state.retryState = noRetries();
  if (hasEnded(status)) state.cancelling = false;
  if (status === 'queued') state.execution = null;
  state.statusInfo = { status, reason, result, error };
}

/**
 * Applies one event. An event that a rewind has `abandoned` still counts for cost and guards, but stays out of the
 * conversation. Messages are the exception, because what a user asked for still holds.
 */
export function advance(state: RunState, event: RunEvent, abandoned = false): void {
  state.seq = event.seq;
  state.updatedAt = event.at;
  if ('usage' in event.data) state.usage = addUsage(state.usage, event.data.usage);
  if (!abandoned) advanceConversation(state.conversation, event);
  else if (event.type === 'message.received') keepMessage(state.conversation, event);
  advanceGuardState(state.guardState, event, state.conversation);
  advanceStepClaims(state.steps, event);

  switch (event.type) {
    case 'run.status':
      changeStatus(state, event.data);
      state.failedBy = event.data.activity ?? state.failedBy;
      break;
    case 'run.claimed':
      state.execution = event.data.execution;
      break;
    case 'run.cancelling':
      state.cancelling = true;
      break;
    case 'run.rewound':
      Object.assign(state, { turns: event.data.afterTurn, retryState: noRetries(), cancelling: false });
      break;
    case 'run.forked':
      changeStatus(state, QUEUED);
      state.waitingChildren.clear();
      state.restoring = undefined;
      Object.assign(state, { usage: NO_USAGE, limits: state.setup.limits, retryState: noRetries(), cancelling: false });
      break;
    case 'child.waiting':
      if (event.data.reason) state.waitingChildren.set(event.data.childId, event.data);
      else state.waitingChildren.delete(event.data.childId);
      break;
    case 'message.received':
    case 'feedback.given':
      if (event.data.requestId) state.requests.set(event.data.requestId, event.at);
      break;
    case 'files.restoring':
      state.restoring = event;
      break;
    case 'files.restored':
      state.restoring = undefined;
      break;
    case 'limits.changed':
      state.limits = event.data.limits;
      break;
    case 'model.replied':
      state.turns = event.data.turn;
      state.retryState = noRetries();
      break;
    case 'model.retrying':
      state.retryState.retries += 1;
      state.retryState.waitedMs += event.data.usage.ms + event.data.delayMs;
      break;
    case 'model.discarded':
      state.retryState.history.push(event.data.reason);
      break;
    case 'context.repaired':
      state.retryState.history.push(`repaired_${event.data.dropped}`);
      break;
    case 'context.compacted':
      state.retryState.history.push('compacted');
      break;
    case 'tool.finished':
      state.usage = { ...state.usage, ms: state.usage.ms + event.data.ms };
      break;
    default:
      event.type satisfies IgnoredBy<'state'>;
  }
}

export function progressOf(state: RunState): Progress {
  const { statusInfo, turns, usage, limits, cancelling, updatedAt } = state;
  const { plan } = state.conversation;
  return { ...statusInfo, turns, usage, limits, plan, question: openQuestion(state), cancelling, updatedAt };
}

export function runOf(state: RunState): OwnRun {
  return describeRun(state, progressOf(state));
}
