import { join } from 'node:path';
import type { Logger } from 'pino';
import { createEvaluationActivities } from '../activities/evaluation-activities.ts';
import { createRunActivities } from '../activities/run-activities.ts';
import type { RunActivities } from '../domain/protocol.ts';
import { containingTrials, moreToolsInReach } from '../evals/stand-ins.ts';
import { memorySection } from '../memory/briefing.ts';
import { recentRuns } from '../memory/recent-runs.ts';
import { contextFiles, workspaceOutline } from '../model/briefing.ts';
import type { ModelApi } from '../model/client.ts';
import { createModels } from '../model/models.ts';
import { createTurnTaker } from '../model/turn.ts';
import { decideBySignal } from '../operations/approvals.ts';
import { delegation } from '../operations/delegate.ts';
import { familyReactions } from '../operations/family.ts';
import type { Services } from '../operations/services.ts';
import { spendingCheck } from '../operations/spending-check.ts';
import { confinementBy, findSandbox } from '../shell/sandbox.ts';
import type { Store } from '../store/index.ts';
import { coreTools } from '../tools/builtin/index.ts';
import { skillList } from '../tools/builtin/read-skill.ts';
import { createCatalog } from '../tools/catalog.ts';
import { offeredTools, planCall } from '../tools/offer.ts';
import { createCallRunner } from '../tools/runner.ts';
import { openWorkspaces } from '../workspace/workspace.ts';
import { wireEvaluator } from './features/evals.ts';
import { historyReactions, startHistoryWork } from './features/history.ts';
import { memoryActivities, openMemories, wireMemory } from './features/memory.ts';
import { startRetention } from './features/retention.ts';
import { openSnapshots, wireShell } from './features/shell.ts';
import { wireTracing } from './features/telemetry.ts';
import { configuredScripts } from './features/tools.ts';
import { withinRights } from './features/users.ts';
import { deliveryActivities, wireWebhooks } from './features/webhooks.ts';
import { gateFor } from './own-services.ts';
import type { Settings } from './settings.ts';
import { createBackground } from './temporal/background.ts';
import type { Temporal } from './temporal/connect.ts';
import { discreetly } from './temporal/discretion.ts';
import type { TemporalEngine } from './temporal/engine.ts';
import { createTimetable } from './temporal/timetable.ts';

/** What a process has opened before any feature is wired. */
export interface Foundations {
  /** Whether the workspace belongs to another home, so that this process must start no work of its own in it. */
  guest: boolean;
  home: string;
  workspace: string;
  /** The API's. */
  port: number;
  env: NodeJS.ProcessEnv;
  settings: Settings;
  log: Logger;
  store: Store;
  temporal: Temporal;
  engine: TemporalEngine;
  modelApi: ModelApi;
  /** Tells the operator something at start-up. */
  say: (message: string) => void;
  /** Registers a step of the shutdown. Steps run last to first. */
  onClose: (step: () => unknown) => void;
}

/** What the API and the worker share. */
export async function wireServices(foundations: Foundations): Promise<Services> {
  const { home, workspace, env, settings, log, store, engine } = foundations;
  const { snapshots, locks, bystanders } = openSnapshots(foundations);
  const sandbox = await findSandbox(env);
  const workspaces = await openWorkspaces({
    folder: workspace,
    trials: join(home, 'trials'),
    snapshots,
    confine: 'missing' in sandbox ? undefined : confinementBy(sandbox),
    scripts: await configuredScripts(foundations),
    locks,
  });
  const models = createModels(settings, foundations.modelApi);
  const catalog = createCatalog(settings.tools);
  const services: Services = {
    store,
    engine,
    background: createBackground(foundations.temporal),
    timetable: createTimetable(foundations.temporal),
    evaluator: wireEvaluator(foundations),
    workspaces,
    memories: openMemories(foundations, workspaces),
    catalog,
    models,
    guards: settings.guards,
    log,
    access: settings.access,
    webhookGate: gateFor(foundations, 'webhooks', 'fetch', 'shell'),
    rightsOf: store.users.rightsOf,
  };

  catalog.add(coreTools({ ...services, checkSpending: spendingCheck(services) }));
  wireShell(foundations, services, { sandbox, bystanders });
  catalog.add(delegation(services));
  store.outbox.reactions.push(...familyReactions(services));
  wireMemory(foundations, services);
  store.outbox.reactions.push(...historyReactions(services));
  wireWebhooks(foundations, services);
  await wireTracing(foundations);
  return services;
}

function wireLoop({ engine, log }: Foundations, services: Services): RunActivities {
  const { store, catalog } = services;
  const sections = [
    contextFiles,
    moreToolsInReach(catalog),
    skillList,
    workspaceOutline,
    recentRuns(store.runs),
    memorySection(services),
  ];
  const steps = withinRights(services, {
    store,
    log,
    isOpenExecution: engine.isOpenExecution,
    takeTurn: createTurnTaker({
      ...services,
      sections,
      offeredTools: (state) => offeredTools(catalog, state),
      planCall: (state, use) => planCall(catalog, state, use),
    }),
    runCall: createCallRunner({ ...services, catalog: containingTrials(catalog), grantFor: store.grants.covering }),
    decideBySignal: (runId, signal) => decideBySignal(services, runId, signal),
  });
  return createRunActivities(steps);
}

/** What the worker runs. */
export function wireActivities(foundations: Foundations, services: Services): object {
  startRetention(foundations, services);
  const loop = wireLoop(foundations, services);
  const localTools = services.catalog.sources
    .flatMap((source) => [...source.tools().values()])
    .filter(({ local }) => local);
  const activities = {
    ...loop,
    ...Object.fromEntries(localTools.map(({ name }) => [name, loop.runTool])),
    ...startHistoryWork(foundations, services),
    ...createEvaluationActivities(services),
    ...memoryActivities(foundations, services),
    ...deliveryActivities(services),
  };
  return discreetly(activities, { ...services, showsContent: foundations.engine.showsContent });
}
