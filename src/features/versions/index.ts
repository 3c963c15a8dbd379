import type { Feature } from '../../core/feature.ts';
import { isIsolated } from '../../core/run/isolation.ts';
import { migration } from './008-versions.ts';
import { instructionOperations } from './instruction-operations.ts';
import { instructionQueries, versionQueries } from './queries.ts';
import { versionOperations } from './version-operations.ts';

export { assertUnscoped, saveAgentSource } from './version-operations.ts';
export { versionQueries };

export const versions = {
  operations: [...versionOperations, ...instructionOperations],
  migrations: { '008-versions': migration },
  setup: ({ store }) => ({
    hooks: {
      /** Records the version, and adds the user's instructions. An isolated run tests the version alone. */
      async chooseAgent(setup, { current }) {
        await versionQueries(store).record(current.version);
        if (isIsolated(setup)) return setup;
        return { ...setup, instructions: await instructionQueries(store).find(setup.user, current.agent.name) };
      },
    },
  }),
} satisfies Feature;
