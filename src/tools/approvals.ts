import { isDeepStrictEqual } from 'node:util';
import type { Asking } from '../domain/approvals.ts';
import { type Call, openCalls } from '../domain/conversation.ts';
import { clip, count, paragraphs } from '../domain/text.ts';
import { hashOf } from '../workspace/snapshots.ts';
import { grantKeyOf, type Reviewed, type ReviewServices, review, toolPrintOf } from './review.ts';
import type { CallContext } from './tool.ts';

const LONGEST_PREVIEW = 1_000_000;

/** An open call of the turn. `ahead` is set where it is not next: what it needs may not exist until others have run. */
interface Candidate extends Reviewed {
  context: CallContext;
  ahead: boolean;
}

/** What a person would be asked about one call. */
async function askingFor(candidate: Candidate): Promise<Asking & { fingerprint: string }> {
  const { tool, input, context, ahead, binding, routine } = candidate;
  const plain = `${tool.name} ${JSON.stringify(context.call.input, null, 2)}`;
  const showing = (async () => (await tool.preview?.(input, context)) ?? { text: plain })();
  const shown = await (ahead ? showing.catch(() => undefined) : showing);
  return {
    reasons: [...binding, ...routine],
    rememberable: routine.length > 0,
    grantKey: grantKeyOf(candidate),
    preview: clip(shown?.text ?? plain, LONGEST_PREVIEW),
    fingerprint: `${toolPrintOf(candidate)}:${shown ? hashOf(shown.fingerprint ?? shown.text) : ''}`,
    saw: shown?.saw,
  };
}

/** Whether the tool and the preview are still those that a person saw. Whoever edits the input has seen the edit. */
function isUnchanged(then: string | undefined, now: string, { approval, input }: Call): boolean {
  const edited = approval !== undefined && !isDeepStrictEqual(approval.input, input);
  const [[toolThen, previewThen], [toolNow, previewNow]] = [then?.split(':') ?? [], now.split(':')];
  return toolThen === toolNow && (edited || !previewThen || previewThen === previewNow);
}

/** What must still be asked about one call. An approval holds for the reasons that it gave, and for no new one. */
async function stillToAsk(candidate: Candidate): Promise<Asking | undefined> {
  const { binding, routine, context } = candidate;
  const { approval, confirmed } = context.call;
  if (binding.length + routine.length === 0) return undefined;
  const asking = await askingFor(candidate);
  const approved =
    approval?.approved && !approval.batch && isUnchanged(approval.fingerprint, asking.fingerprint, context.call);
  const inBatch = confirmed && isUnchanged(confirmed.fingerprint, asking.fingerprint, context.call);
  const answered = [...(approved ? approval.reasons : []), ...(inBatch ? routine : [])];
  return asking.reasons.every((reason) => answered.includes(reason)) ? undefined : asking;
}

const effectsOf = (calls: { effects?: number }[]): number => calls.reduce((sum, { effects = 0 }) => sum + effects, 0);

/** The confirmation that the next call of a batch waits for: one of the whole, and one more once the first few are out. */
async function confirmationFor(batch: Candidate[], gone: Call[], size: number): Promise<Asking | undefined> {
  const [next] = batch as [Candidate];
  const { confirmed } = next.context.call;
  const sent = effectsOf(gone.flatMap(({ started }) => started ?? []));
  const needsFirst = !confirmed && batch.some(({ routine }) => routine.length > 0);
  const needsRest = confirmed?.stage !== 'rest' && sent + effectsOf([next]) > size;
  if (!needsFirst && !needsRest) return undefined;

  const askings = await Promise.all(batch.map(askingFor));
  const total = count(sent + effectsOf(batch), 'external effect');
  const reason = needsFirst
    ? `This turn has ${total}. No more than ${size} go out now; you will be asked again for the rest.`
    : `${sent} of this turn's ${total} went out. Confirm the rest.`;
  const previews = [
    ...gone.map(({ label, result }) => `Already made: ${label} (${result?.status}: ${result?.summary})`),
    ...askings.map(
      ({ preview }, index) => `${gone.length + index + 1}. ${clip(preview, LONGEST_PREVIEW / batch.length)}`,
    ),
  ];
  const calls = batch.map(({ context }, index) => ({
    id: context.call.id,
    fingerprint: askings[index]?.fingerprint ?? '',
  }));
  return {
    ...(askings[0] as Asking),
    reasons: [reason],
    preview: paragraphs(...previews),
    batch: { stage: needsFirst ? 'first' : 'rest', calls },
  };
}

async function laterCandidates(services: ReviewServices, context: CallContext): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const call of openCalls(context.state.conversation)) {
    if (call.id === context.call.id || call.started) continue;
    // One that cannot work is told so when its turn comes.
    const reviewed = await review(services, { ...context, call }).catch(() => undefined);
    if (reviewed) candidates.push({ ...reviewed, context: { ...context, call }, ahead: true });
  }
  return candidates;
}

/**
 * The approvals to open before a call may run, by call id; none where it may. Where it must wait, those of the later
 * calls in the turn come with its own, so that a person sees them all at once.
 */
export async function approvalsNeeded(
  services: ReviewServices,
  context: CallContext,
  reviewed: Reviewed,
): Promise<Map<string, Asking>> {
  const { state, call } = context;
  const askings = new Map<string, Asking>();
  const due: Candidate = { ...reviewed, context, ahead: false };
  const own = await stillToAsk(due);
  if (call.started || (!own && reviewed.effect !== 'external')) return askings;

  const candidates = [due, ...(await laterCandidates(services, context))];
  const external = candidates.filter(({ effect }) => effect === 'external');
  const gone = state.conversation.latest?.calls.filter(({ started }) => started?.effect === 'external') ?? [];
  const size = state.setup.guards.batch;
  const isBatch = effectsOf([...external, ...gone.flatMap(({ started }) => started ?? [])]) > size;
  const [next] = external;
  const confirmation = isBatch && next && (await confirmationFor(external, gone, size));

  if (own) askings.set(call.id, own);
  if (confirmation) askings.set(next.context.call.id, confirmation);
  if (!askings.has(call.id)) return new Map();
  for (const later of candidates.slice(1)) {
    const asking = isBatch && later.effect === 'external' ? undefined : await stillToAsk(later);
    if (asking) askings.set(later.context.call.id, asking);
  }
  return askings;
}
