import type { Feature } from '../core/feature.ts';
import { coreOperations } from '../core/operations/index.ts';
import type { Operation } from '../core/operations/operation.ts';
import { agents } from './agents/index.ts';
import { demo } from './demo/index.ts';
import { evals } from './evals/index.ts';
import { files } from './files/index.ts';
import { grants } from './grants/index.ts';
import { history } from './history/index.ts';
import { mcp } from './mcp/index.ts';
import { mcpServer } from './mcp-server/index.ts';
import { memory } from './memory/index.ts';
import { operationTools } from './operation-tools/index.ts';
import { ownTools } from './own-tools/index.ts';
import { reports } from './reports/index.ts';
import { schedules } from './schedules/index.ts';
import { shell } from './shell/index.ts';
import { skills } from './skills/index.ts';
import { subagents } from './subagents/index.ts';
import { telemetry } from './telemetry/index.ts';
import { toolList } from './tool-list/index.ts';
import { toolSearch } from './tool-search/index.ts';
import { users } from './users/index.ts';
import { versions } from './versions/index.ts';
import { web } from './web/index.ts';
import { webhooks } from './webhooks/index.ts';

/** Hooks run in this order, and the model is told of tools and sections in this order. */
const list = [
  toolSearch,
  grants,
  agents,
  skills,
  toolList,
  files,
  shell,
  web,
  subagents,
  history,
  schedules,
  reports,
  memory,
  versions,
  evals,
  webhooks,
  users,
  telemetry,
  demo,
  operationTools,
  // After every built-in tool, so that a clash of names is seen.
  ownTools,
  mcp,
  mcpServer,
] as const;

export const features: readonly Feature[] = list;

/** Everything that a user can do. */
export const operations: readonly Operation[] = [
  ...coreOperations,
  ...features.flatMap((feature) => feature.operations ?? []),
];

type Listed = Extract<(typeof list)[number], { operations: unknown }>['operations'] | typeof coreOperations;

/** The operations keyed by name, each with its own types, for the typed client. */
export type Operations = { [Each in Listed[number] as Each['name']]: Each };
