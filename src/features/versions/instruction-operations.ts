import { z } from 'zod';
import { defineOperation, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageFrom, pageOf } from '../../core/operations/paging.ts';
import { Name } from '../../core/run/agent.ts';
import { notFound } from '../../core/run/problem.ts';
import { findAgentFile } from '../../core/workspace/agents.ts';
import { instructionQueries } from './queries.ts';

const Instructions = z.object({ agent: z.string(), text: z.string() });
const Text = z.string().trim().min(1).max(20_000);
const OfAgent = z.strictObject({ id: Name.describe("The agent's name.") });
const STEERS = "They are part of the prompt of the user's later runs.";

async function getInstructions(
  { store, caller }: OperationContext,
  name: string,
): Promise<z.infer<typeof Instructions>> {
  const agent = name.normalize();
  const text = await instructionQueries(store).find(caller.user, agent);
  if (text === undefined) throw notFound('text of your own for the agent', agent);
  return { agent, text };
}

export const instructionOperations = [
  defineOperation({
    name: 'instructions.list',
    description: 'List your personal instructions to agents.',
    route: 'GET /v1/instructions',
    input: z.strictObject(PageInput),
    output: pageOf(Instructions),
    effect: 'read',
    role: 'viewer',
    handler: async (paging, { store, caller }) =>
      pageFrom(await instructionQueries(store).list(caller.user), paging, ({ agent }) => agent),
  }),
  defineOperation({
    name: 'instructions.get',
    description: 'Get your personal instructions to one agent.',
    route: 'GET /v1/instructions/:id',
    input: OfAgent,
    output: Instructions,
    effect: 'read',
    role: 'viewer',
    handler: ({ id }, context) => getInstructions(context, id),
  }),
  defineOperation({
    name: 'instructions.save',
    description:
      "Add your own instructions to an agent's prompt, for your runs alone. Its rules and version stay the same.",
    route: 'PUT /v1/instructions/:id',
    input: OfAgent.extend({ text: Text.refine((text) => !text.includes('\0'), 'must have no NUL character') }),
    output: Instructions,
    effect: 'external',
    role: 'member',
    humanOnly: STEERS,
    async handler({ id, text }, context) {
      const { store, caller, workspaces } = context;
      const { name } = await findAgentFile(workspaces.shared, id);
      await instructionQueries(store).save(caller.user, name, store.redact(text));
      return getInstructions(context, name);
    },
  }),
  defineOperation({
    name: 'instructions.delete',
    description: 'Remove your personal instructions to an agent.',
    route: 'DELETE /v1/instructions/:id',
    input: OfAgent,
    output: Instructions,
    effect: 'external',
    role: 'member',
    humanOnly: STEERS,
    async handler({ id }, context) {
      const removed = await getInstructions(context, id);
      await instructionQueries(context.store).remove(context.caller.user, removed.agent);
      return removed;
    },
  }),
] as const;
