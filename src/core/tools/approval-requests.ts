import { isDeepStrictEqual } from 'node:util';
import type { Core } from '../core.ts';
import type { ApprovalDetails } from '../run/approvals.ts';
import { type Call, openCalls } from '../run/conversation.ts';
import { stringifyJson } from '../run/json.ts';
import type { RunState } from '../run/state.ts';
import { sum } from '../run/sum.ts';
import { clip, count, paragraphs } from '../run/text.ts';
import { hashOf } from '../workspace/hashes.ts';
import { grantKeyOf, type Reviewed, review, toolPrintOf } from './review.ts';
import type { CallContext } from './tool.ts';

const LONGEST_PREVIEW = 1_000_000;

/** `ahead` marks a call that is not next in the turn. Its preview may fail until the earlier calls have run. */
interface ReviewedCall extends Reviewed {
  context: CallContext;
  ahead: boolean;
}

async function approvalDetailsOf(reviewedCall: ReviewedCall): Promise<ApprovalDetails & { fingerprint: string }> {
  const { tool, input, context, ahead, binding, routine } = reviewedCall;
  const plain = `${tool.name} ${stringifyJson(context.call.input, 2)}`;
  const showing = (async () => (await tool.preview?.(input, context)) ?? { text: plain })();
  const shown = await (ahead ? showing.catch(() => undefined) : showing);
  return {
    reasons: [...binding, ...routine],
    rememberable: routine.length > 0,
    grantKey: grantKeyOf(reviewedCall),
    preview: clip(shown?.text ?? plain, LONGEST_PREVIEW),
    fingerprint: `${toolPrintOf(reviewedCall)}:${shown ? hashOf(shown.fingerprint ?? shown.text) : ''}`,
    saw: shown?.saw,
  };
}

/** Whether the tool and the preview are still what the approver saw. If they edited the input, only the tool counts. */
function isUnchanged(then: string | undefined, now: string, { approval, input }: Call): boolean {
  const edited = approval !== undefined && !isDeepStrictEqual(approval.input, input);
  const [toolThen, previewThen] = then?.split(':') ?? [];
  const [toolNow, previewNow] = now.split(':');
  return toolThen === toolNow && (edited || !previewThen || previewThen === previewNow);
}

/** The approval that a call still needs. An earlier approval covers only the reasons that it listed. */
async function approvalStillNeeded(reviewedCall: ReviewedCall): Promise<ApprovalDetails | undefined> {
  const { binding, routine, context } = reviewedCall;
  const { approval, confirmed } = context.call;
  if (binding.length + routine.length === 0) return undefined;
  const details = await approvalDetailsOf(reviewedCall);
  const approved =
    approval?.approved && !approval.batch && isUnchanged(approval.fingerprint, details.fingerprint, context.call);
  const inBatch = confirmed && isUnchanged(confirmed.fingerprint, details.fingerprint, context.call);
  const answered = [...(approved ? approval.reasons : []), ...(inBatch ? routine : [])];
  return details.reasons.every((reason) => answered.includes(reason)) ? undefined : details;
}

const effectsOf = (calls: { effects?: number }[]): number => sum(calls.map(({ effects = 0 }) => effects));

/** A turn's external calls, when together they have more effects than the batch limit, `size`. */
interface Batch {
  startedCalls: Call[];
  /** How many effects the started calls had. */
  sent: number;
  next: ReviewedCall;
  later: ReviewedCall[];
  size: number;
}

function batchOf({ conversation, setup }: RunState, reviewedCalls: ReviewedCall[]): Batch | undefined {
  const [next, ...later] = reviewedCalls.filter(({ effect }) => effect === 'external');
  const startedCalls = conversation.latest?.calls.filter(({ started }) => started?.effect === 'external') ?? [];
  const sent = effectsOf(startedCalls.flatMap(({ started }) => started ?? []));
  const size = setup.guards.batch;
  return next && sent + effectsOf([next, ...later]) > size ? { startedCalls, sent, next, later, size } : undefined;
}

/**
 * The confirmation that a batch's next call needs: one before the first call, and another once `size` effects are out.
 * No grant or rule waives either, because those were given with single calls in mind.
 */
async function confirmationFor({ startedCalls, sent, next, later, size }: Batch): Promise<ApprovalDetails | undefined> {
  const { confirmed } = next.context.call;
  if (confirmed && (confirmed.stage === 'rest' || sent + effectsOf([next]) <= size)) return undefined;

  const left = [next, ...later];
  const requests = await Promise.all(left.map(approvalDetailsOf));
  const total = count(sent + effectsOf(left), 'external effect');
  const reason = confirmed
    ? `${sent} of this turn's ${total} went out. Confirm the rest.`
    : `This turn has ${total}. No more than ${size} go out now; you will be asked again for the rest.`;
  const previews = [
    ...startedCalls.map(({ label, result }) => `Already made: ${label} (${result?.status}: ${result?.summary})`),
    ...requests.map(
      ({ preview }, index) => `${startedCalls.length + index + 1}. ${clip(preview, LONGEST_PREVIEW / left.length)}`,
    ),
  ];
  const calls = left.map(({ context }, at) => ({ id: context.call.id, fingerprint: requests[at]?.fingerprint ?? '' }));
  return {
    ...(requests[0] as ApprovalDetails),
    reasons: [reason],
    preview: paragraphs(...previews),
    batch: { stage: confirmed ? 'rest' : 'first', calls },
  };
}

async function reviewLaterCalls(core: Core, context: CallContext): Promise<ReviewedCall[]> {
  const reviewedCalls: ReviewedCall[] = [];
  for (const call of openCalls(context.state.conversation)) {
    if (call.id === context.call.id || call.started) continue;
    // A call that fails review is skipped here, and gets its error when it is due.
    const reviewed = await review(core, { ...context, call }).catch(() => undefined);
    if (reviewed) reviewedCalls.push({ ...reviewed, context: { ...context, call }, ahead: true });
  }
  return reviewedCalls;
}

/**
 * The approvals to request before a call may run, by call id. Empty if the call may run now. If it must wait, the
 * approvals for the turn's later calls are included, so that a person sees them all at once.
 */
export async function approvalsNeeded(
  core: Core,
  context: CallContext,
  reviewed: Reviewed,
): Promise<Map<string, ApprovalDetails>> {
  const { state, call } = context;
  const due: ReviewedCall = { ...reviewed, context, ahead: false };
  const own = await approvalStillNeeded(due);
  // Once the rest of a batch is confirmed, its calls skip the review of all later calls.
  const mayWaitAsBatch = reviewed.effect === 'external' && call.confirmed?.stage !== 'rest';
  if (call.started || (!own && !mayWaitAsBatch)) return new Map();

  const later = await reviewLaterCalls(core, context);
  const batch = batchOf(state, [due, ...later]);
  const confirmation = batch && (await confirmationFor(batch));

  const requests = new Map<string, ApprovalDetails>();
  if (own) requests.set(call.id, own);
  if (confirmation) requests.set(batch.next.context.call.id, confirmation);
  if (!requests.has(call.id)) return new Map();
  for (const reviewedCall of later) {
    const details = batch && reviewedCall.effect === 'external' ? undefined : await approvalStillNeeded(reviewedCall);
    if (details) requests.set(reviewedCall.context.call.id, details);
  }
  return requests;
}
