import { type Call, type Conversation, openCalls } from './conversation.ts';
import type { Step, StepOf, WaitReason } from './protocol.ts';
import { hasEnded } from './run.ts';
import type { RunState } from './state.ts';
import { clip } from './text.ts';

/** Bounds the activities that one workflow task starts. */
const MOST_SIDE_BY_SIDE = 32;

export function awaitsApproval({ approval, result }: Call): boolean {
  return approval !== undefined && approval.approved === undefined && !result;
}

/** The latest reply made no call, and nothing has been said in answer to it. */
export function awaitsReply({ latest, unread }: Conversation): boolean {
  return latest?.calls.length === 0 && unread.every(({ keepsQuestion }) => keepsQuestion);
}

export function positionOf({ conversation }: RunState): number {
  return conversation.latest?.seq ?? 0;
}

/** The calls to run next: one call, or consecutive calls that may run in parallel. `complete` always goes last. */
function nextGroup(open: Call[]): Call[] {
  const work = open.filter(({ tool }) => tool !== 'complete');
  const queue = work.length > 0 ? work : open;
  const end = queue.findIndex(({ parallel }) => !parallel);
  return end === -1 ? queue : queue.slice(0, Math.max(end, 1));
}

function earliestDeadline(open: Call[]): number | undefined {
  const times = open.flatMap((call) => (awaitsApproval(call) ? call.approval?.expiresAt : call.waiting?.until) ?? []);
  return times.length > 0 ? Math.min(...times.map(Date.parse)) : undefined;
}

function waitFor(group: Call[], { waitingChildren }: RunState): Pick<StepOf<'wait'>, 'reason' | 'children'> {
  const children = group.flatMap(({ tool, label, waiting }) =>
    waiting?.childId ? { id: waiting.childId, agent: waiting.agent ?? '', tool, label } : [],
  );
  const reasons = [
    ...group.map((call) => (awaitsApproval(call) ? 'approval' : call.waiting?.reason)),
    ...(children.length > 0 ? [...waitingChildren.values()].map(({ reason }) => reason) : []),
  ];
  // Reasons that a person can act on take priority.
  const reason = (['answer', 'approval', 'timer'] as const).find((each) => reasons.includes(each)) ?? 'child';
  return children.length > 0 ? { reason, children } : { reason };
}

export function nextStep(state: RunState): Step {
  const { statusInfo, conversation } = state;
  const at = positionOf(state);
  const open = openCalls(conversation);
  const wait = (reason: WaitReason): StepOf<'wait'> => ({ at, kind: 'wait', reason, until: earliestDeadline(open) });

  if (hasEnded(statusInfo.status)) {
    const error = statusInfo.error ? { ...statusInfo.error, message: clip(statusInfo.error.message, 1000) } : undefined;
    return { at, kind: 'end', status: statusInfo.status, error };
  }
  if (statusInfo.status === 'paused') return wait('paused');
  if (state.restoring) return wait('files');

  if (open.length > 0) {
    const group = nextGroup(open);
    const ready = group.filter((call) => !call.waiting && !awaitsApproval(call)).slice(0, MOST_SIDE_BY_SIDE);
    if (ready.length === 0) return { ...wait('child'), ...waitFor(group, state) };
    return {
      at,
      kind: 'act',
      calls: ready.map(({ id, tool, label, local }) => ({ id, tool, label, local: local ? 'runTool' : undefined })),
    };
  }

  return awaitsReply(conversation) ? wait('answer') : { at, kind: 'think', turn: state.turns + 1 };
}
