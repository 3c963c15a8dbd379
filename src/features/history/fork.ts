import { z } from 'zod';
import type { Store } from '../../core/journal/index.ts';
import { SCRIPTED_MODEL } from '../../core/model/providers/scripted.ts';
import { assertMay, getRun, RunView } from '../../core/operations/access.ts';
import { idempotencyOf } from '../../core/operations/idempotency.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { assertMaySetLimits, OneRun } from '../../core/operations/runs.ts';
import { admitRun, earlierRun, newRunId, runOfKey, Words } from '../../core/operations/start-run.ts';
import { actorOf } from '../../core/run/actor.ts';
import { Limits } from '../../core/run/agent.ts';
import { abandonCall } from '../../core/run/calls.ts';
import { openCalls } from '../../core/run/conversation.ts';
import { isIsolated } from '../../core/run/isolation.ts';
import { conflict, Problem } from '../../core/run/problem.ts';
import { createEffectsSummary } from '../../core/run/rewind.ts';
import type { RunSetup } from '../../core/run/run.ts';
import type { RunState } from '../../core/run/state.ts';
import { paragraphs } from '../../core/run/text.ts';
import { createFork } from './copy-journal.ts';
import { fileHistories } from './file-history.ts';
import { finishRestore, planRestore, remainingChanges, withRunFiles } from './restore.ts';
import { findTurn, type TurnBounds } from './turn-bounds.ts';
import { listChanges } from './undo-rules.ts';

const ForkRequest = OneRun.extend({
  afterTurn: z.int().min(0).describe('The last turn to keep. 0 keeps only the goal.'),
  message: Words.optional().describe('Said to the fork, in place of any message that followed the turn.'),
  model: Id.optional().describe("A tier or a model id, in place of the source's."),
  restoreFiles: z.boolean().default(false).describe('Put the files back as they were after that turn.'),
  limits: Limits.partial().optional().describe("Replace the source's."),
});
type ForkRequest = z.output<typeof ForkRequest>;

async function setupOf(
  context: OperationContext,
  id: string,
  source: RunState,
  request: ForkRequest,
): Promise<RunSetup> {
  const { models, caller, settings } = context;
  if (isIsolated(source.setup)) throw conflict('not_forkable', "An evaluation's run has no workspace to go on in.");
  assertMaySetLimits(context, request.limits);
  const model = request.model ? models.resolve(request.model) : source.setup.model;
  const script = model === source.setup.model ? source.setup.script : undefined;
  if (model !== SCRIPTED_MODEL) models.assertReachable();
  else if (!script) throw new Problem('invalid_input', 'model: the scripted model serves only the demo.');

  const limits = { ...source.limits, ...request.limits };
  const own = { user: caller.user, key: null, parentId: null, rootId: id, lineage: undefined, canary: undefined };
  const asked = { ...source.setup, ...own, model, script, limits, guards: settings.guards };
  const setup = await admitRun(context, asked, request);
  if (setup.scope !== source.setup.scope) throw conflict('not_forkable', 'A run can fork only runs of its own scope.');
  return setup;
}

/** External calls by the source and its sub-agents. `later` describes those after the turn; `sent` has the latest. */
async function callsThatWentOut(
  { runs, events, journal }: Store,
  sourceId: string,
  end: TurnBounds['end'],
): Promise<{ later?: string; sent: Record<string, string[]> }> {
  const effects = createEffectsSummary();
  const later = new Set<string>();
  const sent = new Map<string, string[]>();
  for (const id of await runs.family(sourceId)) {
    const after = id === sourceId ? end.seq : 0;
    for await (const event of events.scan(id, { types: ['tool.started', 'tool.finished'], after })) {
      const { type, at, data } = event;
      if (type === 'tool.started' && data.effect === 'external' && at >= end.at) later.add(data.callId);
      if (!later.has(data.callId)) continue;
      effects.add(type === 'tool.finished' ? { ...event, data: { ...data, changes: undefined } } : event);
    }
    const { guardState } = await journal.read(id);
    for (const [tool, { calls }] of guardState.external) sent.set(tool, [...(sent.get(tool) ?? []), ...calls]);
  }
  return { later: later.size > 0 ? effects.describe() : undefined, sent: Object.fromEntries(sent) };
}

/** Stores the fork, and returns its id. */
async function storeFork(context: OperationContext, request: ForkRequest): Promise<string> {
  const { store, workspaces, caller } = context;
  const { afterTurn, message } = request;
  const once = idempotencyOf(context, request);
  const earlier = await earlierRun(context, once);
  if (earlier) return earlier;

  const id = newRunId();
  // A copy, because the source may still be running.
  const source = { ...(await store.journal.read(request.id)) };
  const setup = await setupOf(context, id, source, request);
  const { end, seenThrough, nextMessage } = await findTurn(store.events, source, afterTurn);
  const through = message && nextMessage ? nextMessage - 1 : seenThrough;
  const histories = await fileHistories(store, source.id, end);
  const restore = request.restoreFiles ? await planRestore(context, source, 'fork', histories) : undefined;
  const changed = restore ? [] : await remainingChanges(await workspaces.of(setup), histories);
  const { later, sent } = await callsThatWentOut(store, source.id, end);
  const notice = paragraphs(
    `This is now ${id}, a fork of ${source.id} from this point.`,
    afterTurn < source.turns && 'That run had later turns, which you do not see.',
    later,
    changed.length > 0 && `These files have been changed since this point:\n${listChanges(changed)}`,
  );

  await createFork(store, {
    id,
    once,
    setup: { ...setup, forkOf: { runId: source.id, afterTurn, seq: through } },
    source: { id: source.id, through },
    close(tx) {
      for (const call of openCalls(tx.state.conversation)) {
        abandonCall(tx, call, `it was still open in ${source.id}, which may yet finish it.`);
      }
    },
    open(tx) {
      tx.emit('run.forked', { from: source.id, afterTurn, notice, sent });
      if (restore?.changes.length) tx.emit('files.restoring', restore);
      if (message) tx.emit('message.received', { text: message, by: actorOf(caller) });
    },
  });
  return id;
}

async function launchFork(context: OperationContext, id: string): Promise<RunView> {
  await withRunFiles(context, id, () => finishRestore(context, id));
  await context.engine.wake(id);
  return getRun(context, id);
}

export const forkOperations = [
  defineOperation({
    name: 'runs.fork',
    description:
      'Start a new run from a turn of another, with a new message, and optionally another model or the files as they were then.',
    route: 'POST /v1/runs/:id/fork',
    status: 201,
    input: ForkRequest,
    output: RunView,
    effect: 'external',
    role: 'member',
    async handler(request, context) {
      await assertMay(context, request.id, request.restoreFiles ? 'steer' : 'see');
      return launchFork(context, await withRunFiles(context, request.id, () => storeFork(context, request)));
    },
    async recall(_, context) {
      const id = await runOfKey(context);
      return id ? launchFork(context, id) : undefined;
    },
  }),
] as const;
