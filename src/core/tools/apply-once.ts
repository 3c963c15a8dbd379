import { findCall } from '../run/conversation.ts';
import { RetryLater } from '../run/lease.ts';
import { codeOf, Problem } from '../run/problem.ts';
import type { FileChange } from '../run/results.ts';
import { hashOf } from '../workspace/hashes.ts';
import { applyChanges, type StagedChange, stagedChange } from '../workspace/staged-changes.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { OutcomeUnknown } from './faults.ts';
import type { CallContext } from './tool.ts';

export interface Proposal {
  summary: string;
  changes: FileChange[];
}

/** What is journalled before any file is touched. `staged` is the id of the first change's temporary file. */
type Prepared = Proposal & { staged?: string };

function firstStaged(workspace: Workspace, { changes: [first], staged }: Prepared): Promise<StagedChange> {
  return stagedChange(workspace, first as FileChange, staged);
}

async function begin(context: CallContext, propose: () => Promise<Proposal>): Promise<Proposal> {
  const { workspace, lease, call, idempotencyKey } = context;
  const token = await lease.update(({ state }) => {
    if (state.cancelling) throw new Problem('not_run', 'Not carried out: the run was cancelled.');
    return state.steps.held.get(call.id)?.token ?? 0;
  });
  const proposal = await propose();
  const prefix = `${hashOf(idempotencyKey).slice(0, 16)}-`;
  const value: Prepared = { ...proposal, staged: prefix + token };
  const first = await firstStaged(workspace, value);
  // An earlier attempt may have died after staging its change but before journalling it.
  await first.discard((id) => id.startsWith(prefix) && Number(id.slice(prefix.length)) < token);
  let revoked = false;
  try {
    await first.stage();
    // This append checks the fencing token. An attempt that takes over later revokes the staged change.
    await lease.update((tx) => tx.emit('tool.prepared', { callId: call.id, tool: call.tool, value }));
    revoked = !(await first.commit());
  } finally {
    // A revoked change stays on disk, to prove to the next attempt that nothing was done.
    if (!revoked) await first.discard();
  }
  if (revoked) throw new RetryLater('Another writer took the file over.');
  await applyChanges(workspace, proposal.changes.slice(1), lease.assertHeld);
  return proposal;
}

async function finish({ workspace, lease }: CallContext, { summary, changes }: Prepared): Promise<Proposal> {
  await applyChanges(workspace, changes, lease.assertHeld).catch((error) => {
    if (codeOf(error) !== 'file_changed') throw error;
    // The other change may have been made on top of this one. Reporting a failure could make the model edit twice.
    throw new OutcomeUnknown('the call was interrupted, and someone has changed the file since.');
  });
  return { summary, changes };
}

/**
 * Makes the changes of a call once, however many attempts it takes. Where an earlier attempt provably changed nothing,
 * the call starts afresh from the files as they are now. Otherwise that attempt's changes are finished.
 */
export async function applyOnce(context: CallContext, propose: () => Promise<Proposal>): Promise<Proposal> {
  const { workspace, lease, call } = context;
  const prepared = await lease.update(({ state }) => findCall(state.conversation, call.id)?.prepared);
  const earlier = prepared?.value as Prepared | undefined;
  if (!earlier) return begin(context, propose);

  const staged = await firstStaged(workspace, earlier);
  const changedNothing = await staged.revoke();
  // The revoked change is the proof that nothing was done, so the journal must say so before it is deleted.
  if (changedNothing) await lease.update((tx) => tx.emit('tool.prepared', { callId: call.id, tool: call.tool }));
  await staged.discard();
  return changedNothing ? begin(context, propose) : finish(context, earlier);
}
