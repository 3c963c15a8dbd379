// Temporal may run two attempts at one step side by side, whenever a heartbeat is late. These rules let only one act.
import type { IgnoredBy } from './event-readers.ts';
import type { DataOf, PendingRequest, RunEvent } from './events.ts';
import type { RunState, Transaction } from './state.ts';
import { NO_USAGE, promptTokens, type Usage } from './usage.ts';

/** The step that asks the model. Every other step is a tool call and goes by its id, which never has a space. */
export const TURN_STEP = 'the turn';

/** The output tokens charged for a model call that was interrupted. */
export const ASSUMED_OUTPUT_TOKENS = 500;

export interface StepClaim {
  /** The fencing token: the seq of the event that made the claim. */
  token: number;
  worker: string;
  /** A model call that has been sent, and whose cost is not yet in the journal. */
  request?: PendingRequest;
}

export interface StepClaims {
  held: Map<string, StepClaim>;
  /** The steps that are being tried again: how many attempts at each have failed, and why the last did. */
  failures: Map<string, { count: number; reason: string }>;
  /** The calls whose outcome is unknown, and may yet be reported by an attempt that stalled. */
  unknown: Set<string>;
}

export function noStepClaims(): StepClaims {
  return { held: new Map(), failures: new Map(), unknown: new Set() };
}

export function advanceStepClaims({ held, failures, unknown }: StepClaims, event: RunEvent): void {
  const finish = (step: string): void => {
    held.delete(step);
    failures.delete(step);
  };
  const markPaid = (step: string): void => {
    const claim = held.get(step);
    if (claim) claim.request = undefined;
  };

  switch (event.type) {
    case 'step.claimed':
      held.set(event.data.step, { token: event.seq, worker: event.data.worker, request: event.data.request });
      break;
    case 'step.released': {
      const { step, failure } = event.data;
      held.delete(step);
      if (failure) failures.set(step, { count: (failures.get(step)?.count ?? 0) + 1, reason: failure.reason });
      break;
    }
    case 'model.replied':
      finish(TURN_STEP);
      break;
    case 'tool.waiting':
      finish(event.data.callId);
      break;
    case 'tool.finished':
      finish(event.data.callId);
      if (event.data.status === 'unknown') unknown.add(event.data.callId);
      break;
    case 'tool.resolved':
      unknown.delete(event.data.callId);
      break;
    case 'model.discarded':
    case 'model.retrying':
    case 'model.consulted':
    case 'context.compacted':
      // A run makes one call to the model at a time, so this is the cost of that call.
      for (const step of held.keys()) markPaid(step);
      break;
    case 'run.status':
      if (event.data.status === 'queued') failures.clear();
      break;
    case 'run.forked':
      held.clear();
      failures.clear();
      break;
    default:
      event.type satisfies IgnoredBy<'claims'>;
  }
}

/** The most that the run's call to the model can still cost, if one is under way. */
export function reservedUsd({ steps }: RunState): number | undefined {
  return [...steps.held.values()].find(({ request }) => request)?.request?.mostUsd;
}

function estimatedUsage({ cachedTokens, newTokens, usd }: PendingRequest): Usage {
  const tokens = { cacheReadTokens: cachedTokens, cacheWriteTokens: newTokens, outputTokens: ASSUMED_OUTPUT_TOKENS };
  return { ...NO_USAGE, ...tokens, usd, estimated: true };
}

interface Release extends Pick<DataOf<'step.released'>, 'failure'> {
  /** What the API counted for the claim's call to the model, where that is known. */
  usage?: Usage;
}

/** Frees a step for the next attempt. A model call with no journalled cost is charged, by estimate if necessary. */
export function releaseStep(tx: Transaction, step: string, { failure, usage: counted }: Release = {}): void {
  const { request } = tx.state.steps.held.get(step) ?? {};
  const usage = request && (counted ?? estimatedUsage(request));
  if (usage && promptTokens(usage) + usage.outputTokens > 0) {
    tx.emit('model.discarded', { turn: tx.state.turns + 1, reason: 'interrupted', model: request.model, usage });
  }
  tx.emit('step.released', { step, failure });
}

export function releaseAllSteps(tx: Transaction): void {
  for (const step of Array.from(tx.state.steps.held.keys())) releaseStep(tx, step);
}
