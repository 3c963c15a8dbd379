import { z } from 'zod';
import { LONGEST_INDEXED_VALUE, type RunFilter } from '../journal/runs.ts';
import { actorOf, OnBehalfOf } from '../run/actor.ts';
import { Limits } from '../run/agent.ts';
import { pauseRun, receiveMessage, requestCancel, resumeRun } from '../run/lifecycle.ts';
import { Problem } from '../run/problem.ts';
import { askerOf } from '../run/questions.ts';
import { Status } from '../run/run.ts';
import { actOnRun, assertMay, getRun, RunView, Scope, viewOf } from './access.ts';
import { requestIdOf } from './idempotency.ts';
import { defineOperation, Id, type OperationContext } from './operation.ts';
import { PageInput, pageOf, toPage } from './paging.ts';
import { checkLimits, LONGEST_METADATA_KEY, RunRequest, runOfKey, startRun, Words } from './start-run.ts';

const Time = z.union(
  [z.iso.datetime({ offset: true }), z.iso.date()],
  'must be an ISO 8601 date, or a time with its zone',
);

const Tag = z
  .string()
  .regex(/:/, { message: 'must be KEY:VALUE', abort: true })
  .refine(
    (tag) => tag.slice(tag.indexOf(':') + 1).length <= LONGEST_INDEXED_VALUE,
    `a value of over ${LONGEST_INDEXED_VALUE} characters cannot be searched for`,
  );

/** A key and a value may both hold colons, so every colon in KEY:VALUE is tried as the separator. */
function readingsOf(tag: string): [name: string, value: string][] {
  const colons = [...tag.slice(0, LONGEST_METADATA_KEY + 1).matchAll(/:/g)];
  return colons.map(({ index }) => [tag.slice(0, index), tag.slice(index + 1)]);
}

export const RunFilterInput = z.strictObject({
  status: z.array(Status).min(1).optional(),
  waitsFor: z.enum(['approval', 'answer', 'timer', 'child']).optional().describe('Only runs that wait for this.'),
  agent: Id.optional(),
  errorCode: Id.optional(),
  user: Id.optional(),
  scope: Scope.optional(),
  parentId: Id.optional(),
  since: Time.optional().describe('Created at or after this time.'),
  until: Time.optional().describe('Created before this time.'),
  metadata: z.array(Tag).max(20).optional().describe('Each is KEY:VALUE.'),
});

export function filterOf(
  { caller }: OperationContext,
  { since, until, metadata, ...rest }: z.infer<typeof RunFilterInput>,
): RunFilter {
  const utc = (time?: string): string | undefined => time && new Date(time).toISOString();
  return {
    ...rest,
    since: utc(since),
    until: utc(until),
    metadataAmong: metadata?.map(readingsOf),
    visibleTo: caller,
    listedOnly: !rest.parentId,
  };
}

export function assertMaySetLimits({ caller }: OperationContext, limits: unknown): void {
  if (limits && caller.agent)
    throw new Problem('human_only', "Only a person may change a run's limits.", { status: 403 });
}

/** Users' tools trust a run's metadata, so one run may not choose another's. A child inherits its parent's. */
function withoutChosenMetadata({ caller }: OperationContext, request: RunRequest): RunRequest {
  return caller.agent?.runId ? { ...request, metadata: {} } : request;
}

/** Sub-agents spend the root's budget. A completed root cannot be resumed, so resuming a sub-agent raises it. */
async function raiseSharedLimits(context: OperationContext, id: string, limits: Partial<Limits>): Promise<void> {
  await assertMay(context, id, 'steer');
  const { rootId, status } = await getRun(context, id);
  if (rootId === id || (status !== 'paused' && status !== 'failed')) return;
  await context.store.journal.update(rootId, ({ state, emit }) => {
    if (state.statusInfo.status !== 'completed') return;
    emit('limits.changed', { limits: { ...state.limits, ...limits }, by: actorOf(context.caller) });
  });
}

/** The run that a message is for: the one that it was sent to, or the sub-agent whose question it answers. */
async function recipientOf(context: OperationContext, id: string, questionId?: string | null): Promise<string> {
  const { status, question } = await getRun(context, id);
  if (questionId) return (await context.store.runs.family(id)).find((each) => each === askerOf(questionId)) ?? id;
  const isAnswer = questionId === undefined && !context.caller.agent && status !== 'paused';
  return (isAnswer && question?.from) || id;
}

export const OneRun = z.strictObject({ id: Id });

export const runOperations = [
  defineOperation({
    name: 'runs.create',
    description: 'Start a run: give an agent a goal to pursue until it is done.',
    route: 'POST /v1/runs',
    status: 201,
    input: RunRequest,
    output: RunView,
    effect: 'write',
    role: 'member',
    handler: async (request, context) =>
      getRun(context, await startRun(context, withoutChosenMetadata(context, request))),
    async recall(_, context) {
      const id = await runOfKey(context);
      return id ? getRun(context, id) : undefined;
    },
  }),
  defineOperation({
    name: 'runs.list',
    description: 'List runs, newest first, by status, agent, error code, time or metadata.',
    route: 'GET /v1/runs',
    input: RunFilterInput.extend(PageInput),
    output: pageOf(RunView),
    effect: 'read',
    role: 'viewer',
    async handler({ limit, cursor, ...filter }, context) {
      const runs = await context.store.runs.list(filterOf(context, filter), { limit: limit + 1, before: cursor });
      const views = runs.map((run) => viewOf(context, run));
      return toPage(views, limit, ({ id }) => id);
    },
  }),
  defineOperation({
    name: 'runs.get',
    description: 'Get a run: its status, result, plan and cost.',
    route: 'GET /v1/runs/:id',
    input: OneRun,
    output: RunView,
    effect: 'read',
    role: 'viewer',
    handler: ({ id }, context) => getRun(context, id),
  }),
  defineOperation({
    name: 'runs.message',
    description: 'Send a run a message. It steers a live run, answers its question, or continues a completed one.',
    route: 'POST /v1/runs/:id/messages',
    input: OneRun.extend({
      text: Words,
      questionId: Id.nullish().describe(
        'The `question.id` that this answers. It is refused if that question is no longer open. With null, it answers none.',
      ),
      onBehalfOf: OnBehalfOf,
    }),
    output: RunView,
    effect: 'external',
    role: 'member',
    async handler({ id, text, questionId, onBehalfOf }, context) {
      const recipient = await recipientOf(context, id, questionId);
      const run = await actOnRun(context, recipient, (tx) =>
        receiveMessage(tx, text, actorOf(context.caller, onBehalfOf), { questionId, requestId: context.receipt?.id }),
      );
      return recipient === id ? run : getRun(context, id);
    },
    async recall({ id }, context) {
      const { runs, journal } = context.store;
      const run = await getRun(context, id);
      for (const member of await runs.family(id))
        if ((await journal.read(member)).requests.has(requestIdOf(context))) return run;
      return undefined;
    },
  }),
  defineOperation({
    name: 'runs.cancel',
    description: 'Stop a run for good. What it has done is kept.',
    route: 'POST /v1/runs/:id/cancel',
    input: OneRun,
    output: RunView,
    effect: 'external',
    role: 'member',
    handler: ({ id }, context) => actOnRun(context, id, (tx) => requestCancel(tx, actorOf(context.caller)), 'stop'),
  }),
  defineOperation({
    name: 'runs.pause',
    description: 'Hold a run until it is resumed. A model call or tool call under way finishes first.',
    route: 'POST /v1/runs/:id/pause',
    input: OneRun,
    output: RunView,
    effect: 'external',
    role: 'member',
    async handler({ id }, context) {
      const by = actorOf(context.caller);
      const shared = await context.store.runs.sharedBudget(id);
      return actOnRun(context, id, (tx) => pauseRun(tx, 'person', `Paused by ${by.name}.`, { by, shared }), 'stop');
    },
  }),
  defineOperation({
    name: 'runs.resume',
    description: 'Carry on with a paused or failed run from its last step, with higher limits if it needs them.',
    route: 'POST /v1/runs/:id/resume',
    input: OneRun.extend({ limits: Limits.partial().optional() }),
    output: RunView,
    effect: 'external',
    role: 'member',
    async handler({ id, limits }, context) {
      assertMaySetLimits(context, limits);
      checkLimits(context, limits);
      if (limits) await raiseSharedLimits(context, id, limits);
      return actOnRun(context, id, (tx) => resumeRun(tx, actorOf(context.caller), limits));
    },
  }),
] as const;
