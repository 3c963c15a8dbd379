import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Core } from '../core.ts';
import { type Actor, actorOf, OnBehalfOf } from '../run/actor.ts';
import { Approval, decideApproval, heldCall } from '../run/approvals.ts';
import { Decision } from '../run/events.ts';
import { exactOf, mapLeaves } from '../run/json.ts';
import { notFound, Problem, validate } from '../run/problem.ts';
import { holdsSecret } from '../run/redaction.ts';
import { actOnRun, assertVisible } from './access.ts';
import { defineOperation, Id, type OperationContext } from './operation.ts';
import { PageInput, pageOf, toPage } from './paging.ts';

async function getApproval(context: OperationContext, id: string): Promise<Approval> {
  const approval = await context.store.approvals.find(id);
  const missing = notFound('approval', id);
  if (!approval) throw missing;
  await assertVisible(context, approval.runId).catch((error) =>
    Promise.reject(error instanceof Problem ? missing : error),
  );
  return approval;
}

/** Refuses a decision that cannot be carried out, and leaves the approval open. */
async function checkDecision({ store, catalog }: Core, runId: string, id: string, decision: Decision): Promise<void> {
  const state = await store.journal.read(runId);
  const call = heldCall(state, id, Date.now());
  const refuse = (message: string): Problem => new Problem('invalid_input', message);
  if (decision.decision === 'deny' && decision.input) throw refuse('input: only an approval can change the input.');
  if (decision.decision === 'deny' && decision.remember) throw refuse('remember: only an approval can be remembered.');
  if (!decision.input) return;
  if (holdsSecret(decision.input, store.redact)) throw refuse('input: it holds a secret, which a call cannot carry.');
  const tool = await catalog.resolve(state.setup, call.tool);
  try {
    tool.parse(decision.input);
  } catch (error) {
    throw error instanceof Problem ? refuse(`input does not fit ${call.tool}: ${error.message}`) : error;
  }
}

const DecideSignal = Decision.omit({ remember: true }).extend({ approvalId: Id });
const TEMPORAL: Actor = { kind: 'temporal', name: 'a Temporal signal' };

export async function decideBySignal(core: Core, runId: string, signal: unknown): Promise<void> {
  for (const check of core.hooks.beforeSignalDecision) await check();
  const { approvalId, ...decision } = validate(DecideSignal, signal);
  if ((await core.store.approvals.find(approvalId))?.runId !== runId) throw notFound('approval', approvalId);
  if (!isDeepStrictEqual(decision, mapLeaves(decision, exactOf))) {
    throw new Problem('invalid_input', 'input: a signal rounds an integer above 2^53. Decide through the API.');
  }
  await checkDecision(core, runId, approvalId, decision);
  await core.store.journal.update(runId, (tx) => decideApproval(tx, approvalId, decision, TEMPORAL));
}

export const approvalOperations = [
  defineOperation({
    name: 'approvals.list',
    description:
      "List the calls that wait for a person's approval. With `runId`, those of that run and its sub-agents.",
    route: 'GET /v1/approvals',
    input: z.strictObject({ runId: Id.optional(), ...PageInput }),
    output: pageOf(Approval),
    effect: 'read',
    role: 'viewer',
    async handler({ runId, limit, cursor }, context) {
      const { store, caller } = context;
      const filter = { visibleTo: caller, runIds: runId ? await store.runs.family(runId) : undefined };
      const after = cursor ? await getApproval(context, cursor) : undefined;
      return toPage(await store.approvals.listOpen(filter, { limit: limit + 1, after }), limit, ({ id }) => id);
    },
  }),
  defineOperation({
    name: 'approvals.get',
    description: 'Get one approval, open or settled.',
    route: 'GET /v1/approvals/:id',
    input: z.strictObject({ id: Id }),
    output: Approval,
    effect: 'read',
    role: 'viewer',
    handler: ({ id }, context) => getApproval(context, id),
  }),
  defineOperation({
    name: 'approvals.decide',
    description:
      'Approve a call, as it is or with edited input, or deny it with a reason. An approval is settled once.',
    route: 'POST /v1/approvals/:id',
    input: Decision.extend({ id: Id, onBehalfOf: OnBehalfOf }),
    output: Approval,
    effect: 'external',
    role: 'approver',
    humanOnly: 'An approval that an agent could give would protect nobody.',
    async handler({ id, onBehalfOf, ...decision }, context) {
      const { runId } = await getApproval(context, id);
      await checkDecision(context, runId, id, decision);
      const by = actorOf(context.caller, onBehalfOf);
      await actOnRun(context, runId, (tx) => decideApproval(tx, id, decision, by), 'see');
      return getApproval(context, id);
    },
  }),
] as const;
