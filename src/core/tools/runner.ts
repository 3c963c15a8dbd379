import type { Core } from '../core.ts';
import { retryWhileDown } from '../journal/errors.ts';
import { withinTimeLimit } from '../model/time-limit.ts';
import { type ApprovalDetails, requestApproval } from '../run/approvals.ts';
import { abandonCall, finishCall, finishCallLate } from '../run/calls.ts';
import { type Call, findCall, openCalls } from '../run/conversation.ts';
import { type Lease, LeaseLapsed, RetryLater } from '../run/lease.ts';
import { isDiskFull, messageOf, Problem } from '../run/problem.ts';
import { type Effect, outcomeUnknown, type ToolResult } from '../run/results.ts';
import type { RunState, Transaction } from '../run/state.ts';
import { nextStep } from '../run/steps.ts';
import { oneLine } from '../run/text.ts';
import { approvalsNeeded } from './approval-requests.ts';
import { OutcomeUnknown } from './faults.ts';
import { labelOf } from './offer.ts';
import { errorResult, notingApproval, storeOutput } from './result.ts';
import { type Reviewed, review } from './review.ts';
import { pauseAtTimeLimit, runWithinTimeLimit } from './time-limit.ts';
import type { CallContext, Settlement } from './tool.ts';

const GRACE_MS = 3000;

/** How often an idempotent call is retried on a full disk, about five minutes in all, before the model is told. */
const DISK_FULL_RETRIES = 30;
const DISK_FULL_DELAY_MS = 10_000;

function markStarted(tx: Transaction, call: Call, { effect, effects }: Reviewed): void {
  if (call.started) return;
  const { id: callId, tool, input } = call;
  tx.emit('tool.started', { callId, tool, label: labelOf(tool, input), effect, effects });
}

/**
 * A read is aborted when the worker stops, but a call with an effect is not. After a cancel, an external call that is
 * one of several gets a grace period, so that the run can report exactly which calls went out.
 */
function signalFor(effect: Effect, { lease, state, call }: CallContext): AbortSignal {
  if (effect === 'read') return lease.yielding;
  const oneOfSeveral = state.conversation.latest?.calls.some(
    (other) => other.id !== call.id && other.effect === 'external',
  );
  if (effect === 'write' || !oneOfSeveral) return lease.signal;
  const late = new AbortController();
  lease.signal.addEventListener('abort', () => setTimeout(() => late.abort(lease.signal.reason), GRACE_MS).unref());
  return late.signal;
}

/** Whether a superseded attempt's outcome is worth recording. A failure is not, if a retry may have succeeded. */
function isWorthRecording(
  outcome: ToolResult | Settlement | undefined,
  { tool, effect }: Reviewed,
): outcome is ToolResult {
  if (typeof outcome !== 'object' || effect === 'read') return false;
  return outcome.status === 'ok' || (outcome.status === 'error' && !tool.idempotent);
}

/** Runs one call to its result, or to the point where it must wait. However often it is tried, its effect happens once. */
export function createCallRunner(core: Core): (lease: Lease, callId: string) => Promise<void> {
  const { store, workspaces, catalog } = core;

  /** The call, if it is due and nothing holds it back. After a cancel, only a started call whose tool has `recover`. */
  function dueCall({ state }: Transaction, callId: string): Call | undefined {
    const call = findCall(state.conversation, callId);
    if (state.cancelling) return call?.started && !call.result && catalog.peek(call.tool)?.recover ? call : undefined;
    const step = nextStep(state);
    return step.kind === 'act' && step.calls.some(({ id }) => id === callId) ? call : undefined;
  }

  async function contextFor(lease: Lease, state: RunState, call: Call, timeUp: AbortSignal): Promise<CallContext> {
    const { user, scope, metadata } = state.setup;
    return {
      runId: state.id,
      user,
      scope,
      metadata,
      idempotencyKey: `${state.id}:${state.conversation.latest?.seq}:${call.id}`,
      signal: AbortSignal.any([lease.signal, timeUp]),
      timeUp,
      workspace: await workspaces.of(state.setup),
      state,
      call,
      lease,
      async once<Value>(prepare: () => Promise<Value>) {
        const prepared = await lease.update((tx) => findCall(tx.state.conversation, call.id)?.prepared);
        if (prepared) return prepared.value as Value;
        const value = await prepare();
        await lease.update((tx) => tx.emit('tool.prepared', { callId: call.id, tool: call.tool, value }));
        return value;
      },
    };
  }

  async function askPerson({ lease, call }: CallContext, requests: Map<string, ApprovalDetails>): Promise<void> {
    await lease.update((tx) => {
      if (!dueCall(tx, call.id)) return;
      for (const open of openCalls(tx.state.conversation)) {
        const details = requests.get(open.id);
        if (details && (open.id === call.id || !open.approval)) requestApproval(tx, open, details);
      }
    });
  }

  async function perform(context: CallContext, reviewed: Reviewed): Promise<ToolResult | Settlement | undefined> {
    const { lease, call } = context;
    const { tool, input, effect } = reviewed;
    const repeatable = effect === 'read' || tool.idempotent;

    // An effect is journalled before it begins. A quick read is journalled with its result, which saves a write.
    const start = call.local
      ? 'first'
      : await lease.update((tx) => {
          const due = dueCall(tx, call.id);
          if (!due) return undefined;
          lease.claim(tx);
          if (due.started) return 'again';
          markStarted(tx, due, reviewed);
          return 'first';
        });
    if (!start) return undefined;
    if (start === 'again' && !repeatable && !tool.recover) return outcomeUnknown('its worker stopped during the call.');

    const own = { ...context, signal: signalFor(effect, context) };
    const output = await (start === 'again' && tool.recover
      ? tool.recover(input, own)
      : runWithinTimeLimit(reviewed, own));
    if (typeof output === 'function') return output;
    // The tool has already run, so a store outage is waited out rather than reported as the tool's failure.
    return retryWhileDown(lease.workerStopping, () => storeOutput(store, lease.runId, call, output)).catch((error) => {
      if (error instanceof RetryLater) throw error;
      const summary = `${call.tool} ran, but its result could not be stored: ${oneLine(messageOf(error), 300)}`;
      return { status: 'error', code: 'bad_output', summary } as const;
    });
  }

  function resultOfError(error: unknown, context: CallContext, reviewed?: Reviewed): ToolResult | Settlement {
    const { lease, state, call } = context;
    const retries = state.steps.failures.get(call.id)?.count ?? 0;
    if (isDiskFull(error) && reviewed?.tool.idempotent && retries < DISK_FULL_RETRIES) {
      const delayMs = Math.min(1000 * 2 ** retries, DISK_FULL_DELAY_MS);
      throw new RetryLater(`The disk is full, so ${call.label} waits for room.`, { reason: 'disk_full', delayMs });
    }
    if (lease.signal.aborted && !(error instanceof Problem))
      return (tx, call) => abandonCall(tx, call, 'the run was stopped.');
    if (lease.yielding.aborted && (reviewed?.effect ?? 'read') === 'read') throw lease.yielding.reason;
    return error instanceof OutcomeUnknown && reviewed?.effect !== 'read'
      ? outcomeUnknown(error.message)
      : errorResult(error);
  }

  async function runCall(lease: Lease, callId: string, timeUp: AbortSignal): Promise<void> {
    const began = performance.now();
    const [state, due] = await lease.update((tx) => [tx.state, dueCall(tx, callId)] as const);
    if (!due || (timeUp.aborted && (await pauseAtTimeLimit(lease, due)))) return;
    const context = await contextFor(lease, state, due, timeUp);

    let reviewed: Reviewed | undefined;
    let cleared = false;
    let outcome: ToolResult | Settlement | undefined;
    try {
      reviewed = await review(core, context);
      const requests = await approvalsNeeded(core, context, reviewed);
      if (requests.size > 0) return await askPerson(context, requests);
      cleared = true;
      outcome = await perform(context, reviewed);
    } catch (error) {
      if (error instanceof RetryLater) throw error;
      // An earlier attempt may have acted, whatever is wrong with the tool now.
      const mayHaveActed = !reviewed && due.started && due.started.effect !== 'read';
      outcome = mayHaveActed ? outcomeUnknown(messageOf(error)) : resultOfError(error, context, reviewed);
    }

    const ms = Math.round(performance.now() - began);
    try {
      await lease.update((tx) => {
        const call = findCall(tx.state.conversation, callId);
        if (!outcome || !call || call.result || call.waiting) return;
        if (reviewed && cleared) markStarted(tx, call, reviewed);
        if (typeof outcome === 'function') outcome(tx, call);
        else finishCall(tx, call, notingApproval(outcome, call), ms);
      });
    } catch (error) {
      if (!(error instanceof LeaseLapsed && cleared && reviewed && isWorthRecording(outcome, reviewed))) throw error;
      const result = notingApproval(outcome, due);
      await lease.report((tx) => finishCallLate(tx, due, result, ms));
    }
  }

  return (lease, callId) => withinTimeLimit(lease, (timeUp) => runCall(lease, callId, timeUp));
}
