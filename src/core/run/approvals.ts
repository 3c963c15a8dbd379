import { z } from 'zod';
import { type Actor, SYSTEM } from './actor.ts';
import { finishCall } from './calls.ts';
import { type Call, openCalls } from './conversation.ts';
import { ApprovalRequest, type Decision } from './events.ts';
import { isolationOf, STAND_IN, scriptedDecision } from './isolation.ts';
import { conflict } from './problem.ts';
import type { RunState, Transaction } from './state.ts';
import { awaitsApproval } from './steps.ts';

export const Approval = ApprovalRequest.omit({ fingerprint: true, saw: true }).extend({
  runId: z.string(),
  status: z.enum(['open', 'approved', 'denied', 'withdrawn']),
  createdAt: z.string(),
});
export type Approval = z.infer<typeof Approval>;

export type ApprovalDetails = Pick<
  ApprovalRequest,
  'reasons' | 'rememberable' | 'preview' | 'fingerprint' | 'grantKey' | 'saw' | 'batch'
>;

export function requestApproval(tx: Transaction, call: Call, details: ApprovalDetails): void {
  if (call.result || awaitsApproval(call)) return;
  const { id: runId, seq, setup } = tx.state;
  const id = `${runId}-${seq + 1}`;
  const expiresAt = setup.approvalSeconds ? new Date(tx.now + setup.approvalSeconds * 1000).toISOString() : null;
  tx.emit('approval.requested', { id, callId: call.id, tool: call.tool, input: call.input, ...details, expiresAt });
  const isolation = isolationOf(setup);
  if (isolation) settle(tx, call, id, scriptedDecision(isolation, call), STAND_IN);
  else if (setup.unattended) settle(tx, call, id, deny('The run is unattended, so nobody can approve this.'), SYSTEM);
}

/** The call that is waiting for an approval. Throws if the approval is settled or has expired. */
export function heldCall({ conversation }: RunState, approvalId: string, now: number): Call {
  const call = openCalls(conversation).find((open) => open.approval?.id === approvalId && awaitsApproval(open));
  if (!call || isPast(call.approval?.expiresAt, now)) {
    throw conflict('already_settled', `The approval ${approvalId} is no longer open.`);
  }
  return call;
}

export function decideApproval(tx: Transaction, approvalId: string, decision: Decision, by: Actor): void {
  settle(tx, heldCall(tx.state, approvalId, tx.now), approvalId, decision, by);
}

/** Denies expired approvals, and ends the sleeps that are due. */
export function passDeadlines(tx: Transaction): void {
  for (const call of openCalls(tx.state.conversation)) {
    if (call.approval && awaitsApproval(call) && isPast(call.approval.expiresAt, tx.now)) {
      settle(tx, call, call.approval.id, deny('Nobody decided before the deadline.'), SYSTEM);
    } else if (isPast(call.waiting?.until, tx.now)) {
      finishCall(tx, call, { status: 'ok', summary: `Slept until ${new Date(tx.now).toISOString()}.` });
    }
  }
}

function settle(tx: Transaction, call: Call, id: string, decision: Decision, by: Actor): void {
  tx.emit('approval.decided', { id, callId: call.id, tool: call.tool, ...decision, by });
  if (decision.decision === 'approve') {
    if (decision.reason) tx.emit('notice.sent', { text: `${by.name} approved ${call.label}: ${decision.reason}` });
    return;
  }
  const advice = 'Do not try for the same effect another way. Adapt to the reason, or report that you are blocked.';
  const covered = new Set([call.id, ...(call.approval?.batch?.calls.map((each) => each.id) ?? [])]);
  for (const denied of openCalls(tx.state.conversation).filter((open) => covered.has(open.id))) {
    finishCall(tx, denied, {
      status: 'denied',
      summary: `Not carried out: ${by.name} denied it.`,
      text: `Reason: ${decision.reason || 'none given.'}\n${advice}`,
    });
  }
}

function deny(reason: string): Decision {
  return { decision: 'deny', reason };
}

function isPast(time: string | null | undefined, now: number): boolean {
  return typeof time === 'string' && Date.parse(time) <= now;
}
