import { z } from 'zod';
import type { Feature } from '../../core/feature.ts';
import { checkAgent } from '../../core/operations/load-agent.ts';
import { defineOperation, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageFrom, pageOf } from '../../core/operations/paging.ts';
import { Agent, Name } from '../../core/run/agent.ts';
import { forbidden, Problem } from '../../core/run/problem.ts';
import { type AgentFile, findAgentFile, listAgentFiles } from '../../core/workspace/agents.ts';
import { decodeDocument } from '../../core/workspace/documents.ts';
import { hashAt } from '../../core/workspace/hashes.ts';
import { ExpectedVersion, Saved, saveFile, shownTo } from '../files/index.ts';

const AgentView = z.object({
  name: z.string(),
  description: z.string(),
  builtIn: z.boolean(),
  definition: Agent.nullable(),
  error: z.string().nullable().describe('What is wrong with the file. Such an agent does not run.'),
  source: z.string().describe('The text of the file.'),
  version: z.string().nullable().describe('Of the file, for agents.save.'),
});
type AgentView = z.infer<typeof AgentView>;

async function describe(context: OperationContext, file: AgentFile): Promise<AgentView> {
  const { name, builtIn } = file;
  const view: AgentView = { name, description: '', builtIn, definition: null, error: null, source: '', version: null };
  try {
    if (!builtIn) view.version = await hashAt(context.workspaces.shared, file.path);
    view.source = shownTo(context, [file.path], Buffer.from(await file.read())).toString();
    const definition = checkAgent(context, name, view.source);
    return { ...view, description: definition.description, definition };
  } catch (error) {
    if (error instanceof Problem) return { ...view, error: error.message };
    throw error;
  }
}

function assertUnconfined({ caller }: OperationContext): void {
  if (caller.scopes) throw forbidden('Agents are shared, and read-only from within a scope.');
}

const OneAgent = z.strictObject({ id: Name.describe("The agent's name.") });

const operations = [
  defineOperation({
    name: 'agents.list',
    description: 'List the agents, and what is wrong with any whose file is broken.',
    route: 'GET /v1/agents',
    input: z.strictObject(PageInput),
    output: pageOf(AgentView.omit({ source: true, definition: true })),
    effect: 'read',
    role: 'viewer',
    async handler(paging, context) {
      const page = pageFrom(await listAgentFiles(context.workspaces.shared), paging, ({ name }) => name);
      const views = await Promise.all(page.data.map((file) => describe(context, file)));
      return { ...page, data: views.map(({ source: _source, definition: _definition, ...brief }) => brief) };
    },
  }),
  defineOperation({
    name: 'agents.get',
    description: "Get an agent's settings, prompt and file.",
    route: 'GET /v1/agents/:id',
    input: OneAgent,
    output: AgentView,
    effect: 'read',
    role: 'viewer',
    handler: async ({ id }, context) => describe(context, await findAgentFile(context.workspaces.shared, id)),
  }),
  defineOperation({
    name: 'agents.save',
    description: 'Create or replace agents/NAME.md. A file that would not run is refused.',
    route: 'PUT /v1/agents/:id',
    input: OneAgent.extend({ source: z.string().max(1_000_000), version: ExpectedVersion }),
    output: AgentView,
    effect: 'write',
    role: 'approver',
    agentUses: 'write_file',
    async handler({ id, source, version }, context) {
      assertUnconfined(context);
      const [path, bytes] = [`agents/${id}.md`, Buffer.from(source)];
      checkAgent(context, id, decodeDocument(bytes, path));
      await saveFile(context, context.workspaces.shared, { path, version, bytes });
      return describe(context, await findAgentFile(context.workspaces.shared, id));
    },
  }),
  defineOperation({
    name: 'agents.delete',
    description: "Delete an agent's file. Its runs are kept.",
    route: 'DELETE /v1/agents/:id',
    input: OneAgent,
    output: Saved,
    effect: 'write',
    role: 'approver',
    agentUses: 'delete_file',
    async handler({ id }, context) {
      assertUnconfined(context);
      const { path } = await findAgentFile(context.workspaces.shared, id);
      return saveFile(context, context.workspaces.shared, { path, bytes: null });
    },
  }),
] as const;

/** Lets people read and edit the agents' files. */
export const agents = { operations } satisfies Feature;
