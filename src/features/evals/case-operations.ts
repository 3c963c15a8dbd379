import { z } from 'zod';
import type { PageQuery } from '../../core/journal/pages.ts';
import { assertVisible } from '../../core/operations/access.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageFrom, pageOf, readPage } from '../../core/operations/paging.ts';
import { Name } from '../../core/run/agent.ts';
import { conflict, notFound, Problem } from '../../core/run/problem.ts';
import { oneLine } from '../../core/run/text.ts';
import { findAgentFile } from '../../core/workspace/agents.ts';
import { decodeDocument } from '../../core/workspace/documents.ts';
import { hashAt } from '../../core/workspace/hashes.ts';
import { ExpectedVersion, Saved, saveFile } from '../files/index.ts';
import { assertUnscoped } from '../versions/index.ts';
import { CaseKind } from './case.ts';
import { type CaseFile, casePath, listCaseFiles } from './case-files.ts';
import { checkCase } from './evaluating.ts';
import { ProposedCase } from './evaluation.ts';
import { type DraftedCase, draftCase } from './from-run.ts';
import { proposedCaseQueries } from './proposed-case-queries.ts';

const LARGEST_CASE = 1_000_000;

const CaseView = z.object({
  agent: z.string(),
  name: z.string(),
  path: z.string(),
  kind: CaseKind.nullable(),
  goal: z.string().describe('Its first words.'),
  scripted: z.boolean(),
  error: z.string().nullable().describe('What is wrong with the file. It stops an evaluation from starting.'),
  source: z.string().describe('The text of the file.'),
});
type CaseView = z.infer<typeof CaseView>;

const OneCase = z.strictObject({ id: Name.describe("The case's name."), agent: Name });
const Caveats = z.array(z.string()).describe('Where the case differs from what the run met.');

const FromRun = z.strictObject({
  id: Id.describe("The run's id."),
  replies: z.boolean().default(false).describe("Keep the model's replies, so that the case needs no key."),
  kind: CaseKind.optional().describe('By default golden for a run that went well, and otherwise trap.'),
});

async function caseFiles(context: OperationContext, agent: string): Promise<CaseFile[]> {
  assertUnscoped(context);
  return listCaseFiles(context.workspaces.shared, agent);
}

async function findCase(context: OperationContext, agent: string, name: string): Promise<CaseFile | undefined> {
  return (await caseFiles(context, agent)).find((file) => file.name === name.normalize());
}

async function getCase(context: OperationContext, agent: string, name: string): Promise<CaseFile> {
  return (await findCase(context, agent, name)) ?? Promise.reject(notFound('case', name));
}

async function describe(context: OperationContext, agent: string, { name, path, read }: CaseFile): Promise<CaseView> {
  const view: CaseView = { agent, name, path, kind: null, goal: '', scripted: false, error: null, source: '' };
  try {
    view.source = await read();
    const { kind, goal, replies } = checkCase(context, view.source, path);
    return { ...view, kind, goal: oneLine(goal), scripted: !!replies };
  } catch (error) {
    if (error instanceof Problem) return { ...view, error: error.message };
    throw error;
  }
}

async function saveCase(
  context: OperationContext,
  { agent, id, source, version }: z.infer<typeof OneCase> & { source: string; version?: string | null },
): Promise<CaseView> {
  const { shared } = context.workspaces;
  const path = (await findCase(context, agent, id))?.path ?? casePath(agent, id);
  const bytes = Buffer.from(source);
  if (bytes.length > LARGEST_CASE)
    throw new Problem('too_large', 'The case would be larger than 1 MB.', { status: 413 });
  await findAgentFile(shared, agent);
  checkCase(context, decodeDocument(bytes, path), path);
  await saveFile(context, shared, { path, version, bytes });
  return describe(context, agent, await getCase(context, agent, id));
}

async function draftFrom(
  context: OperationContext,
  { id, ...options }: z.infer<typeof FromRun>,
): Promise<DraftedCase & { agent: string }> {
  const { store, workspaces } = context;
  await assertVisible(context, id);
  const state = await store.journal.read(id);
  if (options.replies && state.turns === 0)
    throw conflict('no_replies', 'replies: the model never replied in this run.');
  const { source, caveats } = await draftCase(store, state, await workspaces.of(state.setup), options);
  return { agent: state.setup.agent.name, source: store.redact(source), caveats };
}

export const caseOperations = [
  defineOperation({
    name: 'cases.list',
    description: "List an agent's evaluation cases, and what is wrong with any whose file is broken.",
    route: 'GET /v1/cases',
    input: z.strictObject({ agent: Name, ...PageInput }),
    output: pageOf(CaseView.omit({ source: true })),
    effect: 'read',
    role: 'viewer',
    async handler({ agent, ...paging }, context) {
      const page = pageFrom(await caseFiles(context, agent), paging, ({ name }) => name);
      const views = await Promise.all(page.data.map((file) => describe(context, agent, file)));
      return { ...page, data: views.map(({ source: _, ...brief }) => brief) };
    },
  }),
  defineOperation({
    name: 'cases.get',
    description: 'Get an evaluation case, with the text of its file.',
    route: 'GET /v1/cases/:id',
    input: OneCase,
    output: CaseView.extend({ version: z.string().nullable().describe('Of the file, for cases.save.') }),
    effect: 'read',
    role: 'viewer',
    async handler({ id, agent }, context) {
      const file = await getCase(context, agent, id);
      const version = await hashAt(context.workspaces.shared, file.path);
      return { ...(await describe(context, agent, file)), version };
    },
  }),
  defineOperation({
    name: 'cases.save',
    description: 'Create or replace evals/AGENT/NAME.yaml. A file that would not run is refused.',
    route: 'PUT /v1/cases/:id',
    input: OneCase.extend({ source: z.string().describe('The text of the file.'), version: ExpectedVersion }),
    output: CaseView,
    effect: 'write',
    role: 'approver',
    agentUses: 'write_file',
    handler: (input, context) => saveCase(context, input),
  }),
  defineOperation({
    name: 'cases.delete',
    description: 'Delete an evaluation case.',
    route: 'DELETE /v1/cases/:id',
    input: OneCase,
    output: Saved,
    effect: 'write',
    role: 'approver',
    agentUses: 'delete_file',
    handler: async ({ id, agent }, context) =>
      saveFile(context, context.workspaces.shared, { path: (await getCase(context, agent, id)).path, bytes: null }),
  }),
  defineOperation({
    name: 'cases.draft',
    description: 'Show the evaluation case that a run would become, without saving it.',
    route: 'GET /v1/runs/:id/case',
    input: FromRun,
    output: z.object({ agent: z.string(), source: z.string(), caveats: Caveats }),
    effect: 'read',
    role: 'viewer',
    handler: (input, context) => draftFrom(context, input),
  }),
  defineOperation({
    name: 'cases.add',
    description:
      "Turn a run into an evaluation case, which accepts it if it was proposed. Its goal, files and results are copied into evals/, out of the run's scope.",
    route: 'POST /v1/runs/:id/case',
    status: 201,
    input: FromRun.extend({ name: Name.optional().describe("By default, the run's id.") }),
    output: CaseView.extend({ caveats: Caveats }),
    effect: 'external',
    role: 'approver',
    humanOnly: "It moves a run's data into the shared evals/, and changes what the gate asks.",
    async handler({ name, ...input }, context) {
      const { agent, source, caveats } = await draftFrom(context, input);
      const id = name ?? input.id;
      if (await findCase(context, agent, id)) throw conflict('case_exists', `name: ${agent} already has a case ${id}.`);
      const saved = await saveCase(context, { agent, id, source, version: null });
      await proposedCaseQueries(context.store).settle(input.id);
      return { ...saved, caveats };
    },
    async recall({ name, ...input }, context) {
      const { agent, source, caveats } = await draftFrom(context, input);
      const file = await findCase(context, agent, name ?? input.id);
      // Unless the receipt shows that the request succeeded, a file with different text was written by someone else.
      if (!file || (context.receipt?.answer === null && (await file.read()) !== source)) return undefined;
      await proposedCaseQueries(context.store).settle(input.id);
      return { ...(await describe(context, agent, file)), caveats };
    },
  }),
  defineOperation({
    name: 'cases.proposed',
    description: 'List the failed, badly rated and guard-stopped runs that wait to be made cases with cases.add.',
    route: 'GET /v1/proposed-cases',
    input: z.strictObject({ agent: Name.optional(), ...PageInput }),
    output: pageOf(ProposedCase),
    effect: 'read',
    role: 'viewer',
    async handler({ agent, limit, cursor }, { store, caller }) {
      const query = (rows: PageQuery) => proposedCaseQueries(store).list({ agent, visibleTo: caller }, rows);
      return readPage({ limit, cursor }, query, ({ runId }) => runId);
    },
  }),
  defineOperation({
    name: 'cases.dismiss',
    description: 'Take a run off the queue of proposed cases.',
    route: 'DELETE /v1/proposed-cases/:id',
    input: FromRun.pick({ id: true }),
    output: FromRun.pick({ id: true }),
    effect: 'external',
    role: 'approver',
    async handler({ id }, context) {
      await assertVisible(context, id);
      if (!(await proposedCaseQueries(context.store).settle(id))) throw notFound('proposed case', id);
      return { id };
    },
  }),
] as const;
