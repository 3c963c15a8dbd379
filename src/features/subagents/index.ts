import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import type { Feature } from '../../core/feature.ts';
import { asAgent } from '../../core/operations/as-agent.ts';
import { RunRequest, startRun, Words } from '../../core/operations/start-run.ts';
import { Name } from '../../core/run/agent.ts';
import { suspendCall } from '../../core/run/calls.ts';
import type { RunSetup } from '../../core/run/run.ts';
import { fixedSource, type ToolSource } from '../../core/tools/catalog.ts';
import { builtIn } from '../../core/tools/tool.ts';
import { bindToParent } from './bind-to-parent.ts';
import { familyReactions } from './reactions.ts';

function delegation(core: Core): ToolSource {
  const delegate = builtIn({
    name: 'delegate',
    description:
      'Give part of the work to a sub-agent, and wait for its report. It has a fresh context and shares your workspace, your budget and at most your tools. Several calls in one turn run side by side. Use it for independent or reading-heavy parts; do small things yourself.',
    input: z.strictObject({
      goal: Words.describe('Complete in itself: the sub-agent sees nothing of this conversation. Say what to report.'),
      agent: Name.optional().describe('The name of a file in agents/, without .md. Default: the general assistant.'),
    }),
    effect: 'write',
    parallel: true,
    idempotent: true,
    async run({ goal, agent: name = 'default' }, context) {
      // A sub-agent starts with the root's limits. The defaults could stop it before the shared budget is spent.
      const { limits } = await core.store.journal.read(context.state.setup.rootId);
      const request = RunRequest.parse({ goal, agent: name });
      const adjust = (setup: RunSetup): RunSetup => ({ ...setup, limits: { ...limits, ...setup.agent.limits } });
      const childId = await startRun(await asAgent(core, context), request, { adjust, awaitedBy: context.call.id });
      return (tx, call) => suspendCall(tx, call, { reason: 'child', childId, agent: name });
    },
  });
  return fixedSource('Delegating parts of the work to sub-agents.', [delegate]);
}

export const subagents = {
  setup: (core) => ({
    tools: [delegation(core)],
    reactions: familyReactions(core),
    hooks: { admitRun: (setup, context, { callId }) => bindToParent(context, setup, callId) },
  }),
} satisfies Feature;
