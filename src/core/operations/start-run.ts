import { monotonicFactory } from 'ulid';
import { z } from 'zod';
import type { HookFunctions } from '../hooks.ts';
import type { Idempotency } from '../journal/commit.ts';
import { isUniqueViolation, StoreUnavailable } from '../journal/errors.ts';
import { SCRIPTED_MODEL } from '../model/providers/scripted.ts';
import { type Agent, ApprovalSeconds, DEFAULT_LIMITS, Limits, Name, ToolPatterns } from '../run/agent.ts';
import { stringifyJson } from '../run/json.ts';
import { Problem } from '../run/problem.ts';
import { Metadata, type RunSetup } from '../run/run.ts';
import { keyConflict, Scope, scopeFor } from './access.ts';
import { chooseVersion } from './agent-versions.ts';
import { idempotencyOf, keyMismatch } from './idempotency.ts';
import { findUnknownTool } from './load-agent.ts';
import { Id, type OperationContext } from './operation.ts';
import { removeUploadFolder, saveUploads, Uploads } from './uploads.ts';

/** A goal or a message. */
export const Words = z
  .string()
  .refine((text) => text.trim() !== '', 'must not be blank')
  .refine((text) => Buffer.byteLength(text) <= 2 ** 20, 'must be 1 MB at most');

export const LONGEST_METADATA_KEY = 100;

export const RunRequest = z.strictObject({
  goal: Words.describe('What to do, in plain words. 1 MB at most.'),
  agent: Name.default('default'),
  limits: Limits.partial().optional().describe("Replace the agent's."),
  files: Uploads.default([]).describe('Saved under uploads/RUN/ in the workspace, and named to the agent.'),
  metadata: Metadata.refine((value) => Object.keys(value).length <= 100, 'must have 100 keys at most')
    .refine(
      (value) => Object.keys(value).every((name) => name.length <= LONGEST_METADATA_KEY),
      `keys must be ${LONGEST_METADATA_KEY} characters at most`,
    )
    .refine((value) => stringifyJson(value).length <= 65_536, 'must be 64 KB at most')
    .default({})
    .describe('Your own data. It never changes, tools get it, and runs can be found by it. The model does not see it.'),
  scope: Scope.optional(),
  key: Id.optional().describe('At most one unfinished run holds a key.'),
  tools: ToolPatterns.optional().describe("Narrows the agent's tools to these."),
  ask: ToolPatterns.default([]).describe('More tools that need approval.'),
  approvalSeconds: ApprovalSeconds.optional().describe('An approval left open this long is denied.'),
  unattended: z.boolean().default(false).describe('Never wait for a person: deny approvals, and answer no questions.'),
});
export type RunRequest = z.output<typeof RunRequest>;

export interface StartOptions {
  /** Used instead of the agent file that the request names. */
  agent?: Agent;
  /** Changes the setup before the `admitRun` hooks see it. For runs that Dogged starts itself. */
  adjust?(setup: RunSetup): RunSetup;
  /** The parent's call that waits for this run. The parent's workflow then starts this one's, as its child. */
  awaitedBy?: string;
}

const nextUlid = monotonicFactory();

/** Ids sort by age. */
export function newRunId(): string {
  return `run_${nextUlid().toLowerCase()}`;
}

/** The run that an earlier attempt under the same idempotency key started. */
export async function runOfKey(context: OperationContext): Promise<string | undefined> {
  const once = idempotencyOf(context, {});
  return once && (await context.store.runs.byIdempotencyKey(once.key))?.id;
}

export async function earlierRun(
  { store }: OperationContext,
  once: Idempotency | undefined,
): Promise<string | undefined> {
  const earlier = once && (await store.runs.byIdempotencyKey(once.key));
  if (!earlier || earlier.requestHash === once.requestHash) return earlier?.id;
  throw keyMismatch();
}

export function assertKnownTools(context: OperationContext, request: Pick<RunRequest, 'tools' | 'ask'>): void {
  for (const field of ['tools', 'ask'] as const) {
    const unknown = findUnknownTool(context.catalog, request[field]);
    if (unknown) throw new Problem('invalid_input', `${field}: there is no tool ${JSON.stringify(unknown)}.`);
  }
}

function setupOf(context: OperationContext, id: string, request: RunRequest, agent: Agent, version: string): RunSetup {
  assertKnownTools(context, request);
  return {
    goal: request.goal,
    agent,
    version,
    model: context.models.resolve(agent.model),
    user: context.caller.user,
    scope: scopeFor(context, request.scope),
    key: request.key ?? null,
    metadata: request.metadata,
    parentId: null,
    rootId: id,
    files: [],
    limits: { ...DEFAULT_LIMITS, ...agent.limits, ...request.limits },
    allow: [agent.tools, request.tools].filter((patterns) => patterns !== undefined),
    ask: [...agent.ask, ...request.ask],
    approvalSeconds: request.approvalSeconds ?? agent.approvalSeconds,
    unattended: request.unattended,
    guards: context.settings.guards,
  };
}

/** Lets each feature narrow or refuse a run that is about to be stored. */
export async function admitRun(
  context: OperationContext,
  asked: RunSetup,
  request: Parameters<HookFunctions['admitRun']>[2],
): Promise<RunSetup> {
  let setup = asked;
  for (const admit of context.hooks.admitRun) setup = await admit(setup, context, request);
  return setup;
}

export function checkLimits(context: OperationContext, limits: Partial<Limits> = {}): void {
  for (const check of context.hooks.checkLimits) check(context, limits);
}

/** Stores a run and starts its workflow. A request that is refused leaves nothing behind. Returns the run's id. */
export async function startRun(
  context: OperationContext,
  request: RunRequest,
  options: StartOptions = {},
): Promise<string> {
  const { store, workspaces, models, engine } = context;
  const once = idempotencyOf(context, request);
  const earlier = await earlierRun(context, once);
  if (earlier) return earlier;

  const id = newRunId();
  const setup = await chooseVersion(context, options.agent ?? request.agent, ({ agent, version }) => {
    const asked = setupOf(context, id, request, agent, version.id);
    return admitRun(context, options.adjust?.(asked) ?? asked, { limits: request.limits, callId: options.awaitedBy });
  });
  const supplied = setup.model === SCRIPTED_MODEL && !setup.script ? context.hooks.defaultScript[0]?.(id) : undefined;
  if (setup.model !== SCRIPTED_MODEL) models.assertReachable();
  const taken = await keyConflict(context, setup);
  if (taken) return (await earlierRun(context, once)) ?? Promise.reject(taken);

  const workspace = await workspaces.of(setup);
  const uploads = supplied?.files ?? request.files;
  try {
    const saved = await saveUploads(workspace, id, uploads);
    await store.journal.create(id, { ...setup, ...saved, script: supplied?.script ?? setup.script }, { once });
  } catch (error) {
    // A commit that got no answer may have gone through, and then the run needs its files.
    if (uploads.length > 0 && !(error instanceof StoreUnavailable)) await removeUploadFolder(workspace, id);
    // A concurrent request took the run key or the Idempotency-Key first. Starting again reports which.
    if (isUniqueViolation(error)) return startRun(context, request, options);
    throw error;
  }
  if (!options.awaitedBy) await engine.wake(id);
  return id;
}
