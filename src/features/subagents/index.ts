import type { Feature } from '../../core/feature.ts';
import { bindToParent } from './bind-to-parent.ts';
import { delegation } from './delegate.ts';
import { familyReactions } from './reactions.ts';

export const subagents = {
  setup: (core) => ({
    tools: [delegation(core)],
    reactions: familyReactions(core),
    hooks: { admitRun: (setup, context, { callId }) => bindToParent(context, setup, callId) },
  }),
} satisfies Feature;
