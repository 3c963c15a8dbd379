import { activityInfo } from '@temporalio/activity';
import { withholdContent } from '../activities/discretion.ts';
import { createRunActivities } from '../activities/run-activities.ts';
import type { Core } from '../core/core.ts';
import type { Contributions } from '../core/feature.ts';
import { createHooks } from '../core/hooks.ts';
import { contextFiles } from '../core/model/briefing.ts';
import { createTurnTaker } from '../core/model/turn.ts';
import { spendingCheck } from '../core/operations/spending-check.ts';
import { attempt } from '../core/temporal/activity.ts';
import { coreTools } from '../core/tools/builtin/index.ts';
import { createCatalog } from '../core/tools/catalog.ts';
import { offeredTools, planCall } from '../core/tools/offer.ts';
import { createCallRunner } from '../core/tools/runner.ts';
import { openWorkspaces } from '../core/workspace/workspace.ts';
import { features, operations } from '../features/index.ts';
import { usersOf } from '../features/users/index.ts';

/** Completes the core from what a process has opened. */
export async function createCore(
  opened: Omit<Core, 'catalog' | 'workspaces' | 'hooks' | 'operations' | 'rightsOf'>,
  workspace: string,
): Promise<Core> {
  const { home, settings, store } = opened;
  const hooks = createHooks();
  const core: Core = {
    ...opened,
    hooks,
    operations,
    catalog: createCatalog(settings.tools),
    workspaces: await openWorkspaces({ folder: workspace, home, locks: store.locks, hooks }),
    rightsOf: usersOf(opened).rightsOf,
  };
  core.catalog.add(coreTools(core, spendingCheck(core)));
  return core;
}

/** Plugs in each feature's tools, reactions and hooks. The rest of what they contribute is for the API or the worker. */
export async function setUpFeatures(core: Core): Promise<Contributions[]> {
  const all: Contributions[] = [];
  for (const feature of features) {
    const contributions: Contributions = (await feature.setup?.(core)) ?? {};
    const { tools = [], reactions = [], hooks = {} } = contributions;
    for (const source of tools) core.catalog.add(source);
    core.store.outbox.reactions.push(...reactions);
    for (const [name, hook] of Object.entries(hooks)) core.hooks[name as keyof Core['hooks']].push(hook as never);
    all.push(contributions);
  }
  return all;
}

/** What the worker runs: the activities of the agent loop, and those of the features. */
export function createActivities(core: Core, contributions: Contributions[]): object {
  const { store, catalog } = core;
  const loop = createRunActivities(core, {
    takeTurn: createTurnTaker({
      ...core,
      sections: [contextFiles, ...contributions.flatMap(({ sections = [] }) => sections)],
      offeredTools: (state) => offeredTools(catalog, state),
      planCall: (state, use) => planCall(catalog, state, use),
    }),
    runCall: createCallRunner(core),
  });
  const background = contributions
    .flatMap(({ activities = {} }) => Object.entries(activities))
    .map(([name, activity]) => [name, (...input: unknown[]) => attempt(store.redact, () => activity(...input))]);
  // Temporal calls `default` for a name that it does not know. A run that 0.1.0 left at a local call asks for its tool's.
  const fallback: typeof loop.runTool = (input) => {
    const { isLocal, activityType } = activityInfo();
    return isLocal ? loop.runTool(input) : Promise.reject(new Error(`This worker has no activity ${activityType}.`));
  };
  return withholdContent({ ...loop, ...Object.fromEntries([...background, ['default', fallback]]) }, core);
}
