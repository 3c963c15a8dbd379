import { z } from 'zod';
import { currentVersion, versionFrom } from '../../core/operations/agent-versions.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageOf, toPage } from '../../core/operations/paging.ts';
import { Name } from '../../core/run/agent.ts';
import { forbidden, ifProblem, notFound } from '../../core/run/problem.ts';
import { AgentVersion } from '../../core/run/version.ts';
import { listAgentFiles } from '../../core/workspace/agents.ts';
import { saveFile } from '../files/index.ts';
import { versionQueries } from './queries.ts';

const VersionView = AgentVersion.extend({ current: z.boolean().describe("Whether it is the agent's version now.") });
const OneVersion = z.strictObject({ id: Id });

/** Cases, evaluations and candidates draw on every scope, and steer every scope's runs. */
export function assertUnscoped({ caller }: OperationContext): void {
  if (!caller.scopes) return;
  throw forbidden('This concerns every scope, so it is out of reach from within one.');
}

/** Makes `source` the agent's file. With `expected`, only if the file still has that hash. */
export async function saveAgentSource(
  context: OperationContext,
  { agent, source }: Pick<AgentVersion, 'agent' | 'source'>,
  expected?: string | null,
): Promise<void> {
  const { shared } = context.workspaces;
  const path = (await listAgentFiles(shared)).find(({ name }) => name === agent)?.path ?? `agents/${agent}.md`;
  await saveFile(context, shared, { path, version: expected, bytes: Buffer.from(source) });
}

async function getVersion({ store }: OperationContext, id: string): Promise<AgentVersion> {
  return (await versionQueries(store).find(id)) ?? Promise.reject(notFound('version', id));
}

async function currentId(context: OperationContext, agent: string): Promise<string | undefined> {
  return (await currentVersion(context, agent).catch(ifProblem))?.version.id;
}

async function describe(context: OperationContext, version: AgentVersion): Promise<z.infer<typeof VersionView>> {
  return { ...version, current: version.id === (await currentId(context, version.agent)) };
}

export const versionOperations = [
  defineOperation({
    name: 'versions.list',
    description: 'List the versions of agents that have been used, newest first.',
    route: 'GET /v1/versions',
    input: z.strictObject({ agent: Name.optional(), ...PageInput }),
    output: pageOf(VersionView.omit({ source: true })),
    effect: 'read',
    role: 'viewer',
    async handler({ agent, limit, cursor }, context) {
      const before = cursor ? await getVersion(context, cursor) : undefined;
      const versions = await versionQueries(context.store).list(agent, { limit: limit + 1, before });
      const page = toPage(versions, limit, ({ id }) => id);
      const agents = [...new Set(page.data.map((version) => version.agent))];
      const current = await Promise.all(agents.map((name) => currentId(context, name)));
      const data = page.data.map(({ source: _, ...rest }) => ({ ...rest, current: current.includes(rest.id) }));
      return { ...page, data };
    },
  }),
  defineOperation({
    name: 'versions.get',
    description: "Get one version of an agent, with the text of the agent's file.",
    route: 'GET /v1/versions/:id',
    input: OneVersion,
    output: VersionView,
    effect: 'read',
    role: 'viewer',
    async handler({ id }, context) {
      // A candidate's prompt may have been written from any scope's runs.
      assertUnscoped(context);
      return describe(context, await getVersion(context, id));
    },
  }),
  defineOperation({
    name: 'versions.restore',
    description:
      "Write an earlier version's definition back to agents/NAME.md. Skills, models and built-in prompts stay as they are; `differs` names those that have changed since.",
    route: 'POST /v1/versions/:id/restore',
    input: OneVersion,
    output: VersionView.extend({ differs: z.array(z.enum(['model', 'skills', 'prompts'])) }),
    effect: 'external',
    role: 'approver',
    humanOnly: 'It changes the prompt and the rules of live runs.',
    async handler({ id }, context) {
      assertUnscoped(context);
      const old = await getVersion(context, id);
      const { version } = await versionFrom(context, old.agent, old.source);
      const replaced = await currentVersion(context, old.agent).catch(ifProblem);
      // The replaced version is recorded so that it can be restored too, even if no run has used it.
      if (replaced) await versionQueries(context.store).record(replaced.version);
      await saveAgentSource(context, old);
      await versionQueries(context.store).record(version);
      const differs = (['model', 'skills', 'prompts'] as const).filter((part) => version[part] !== old[part]);
      return { ...(await getVersion(context, version.id)), current: true, differs };
    },
  }),
  defineOperation({
    name: 'versions.delete',
    description: 'Forget a version, so that it cannot be read or restored. Its runs are kept.',
    route: 'DELETE /v1/versions/:id',
    input: OneVersion,
    output: OneVersion,
    effect: 'external',
    role: 'approver',
    async handler({ id }, context) {
      assertUnscoped(context);
      await versionQueries(context.store).remove((await getVersion(context, id)).id);
      return { id };
    },
  }),
] as const;
