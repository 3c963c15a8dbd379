import type { Logger } from 'pino';
import type { Hooks } from './hooks.ts';
import type { Store } from './journal/index.ts';
import type { Models } from './model/models.ts';
import type { Operation } from './operations/operation.ts';
import type { Caller } from './run/actor.ts';
import type { Settings } from './settings.ts';
import type { Temporal } from './temporal/client.ts';
import type { Engine } from './temporal/engine.ts';
import type { Catalog } from './tools/catalog.ts';
import type { Workspaces } from './workspace/workspace.ts';

/** All that a server gives its features and their operations. */
export interface Core {
  store: Store;
  temporal: Temporal;
  engine: Engine;
  models: Models;
  catalog: Catalog;
  workspaces: Workspaces;
  hooks: Hooks;
  /** Everything that a user can do, the features' operations included. */
  operations: readonly Operation[];
  /** A user's rights as they are now. Throws a `Problem` where there is no such user any more. */
  rightsOf: (user: string) => Promise<Caller>;

  settings: Settings;
  env: NodeJS.ProcessEnv;
  home: string;
  /** The folder of dogged.yaml. It differs from `home` only with `guestOf`, where workspace upkeep is skipped. */
  settingsFolder: string;
  /** The port of the HTTP API. */
  port: number;
  /** Whether this process works on runs. */
  isWorker: boolean;
  /** The user's own tools that were given to `startServer`. */
  suppliedTools: unknown[];

  log: Logger;
  /** Tells the operator something at start-up. */
  say: (message: string) => void;
  /** Registers a step of the shutdown. Steps run last to first. */
  onClose: (step: () => unknown) => void;
}

/** Creates a service on first use, once per server. A feature's operations reach the feature's state this way. */
export function perServer<Service, Needs extends Pick<Core, 'store'>>(
  create: (core: Needs) => Service,
): (core: Needs) => Service {
  const services = new WeakMap<Store, Service>();
  return (core) => {
    if (!services.has(core.store)) services.set(core.store, create(core));
    return services.get(core.store) as Service;
  };
}
