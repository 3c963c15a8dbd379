import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { Core } from './core.ts';
import type { HookFunctions } from './hooks.ts';
import type { Migrations } from './journal/migrations/index.ts';
import type { Reaction } from './journal/outbox.ts';
import type { Projection } from './journal/schema.ts';
import type { Section } from './model/briefing.ts';
import type { Operation } from './operations/operation.ts';
import type { Caller } from './run/actor.ts';
import type { ToolSource } from './tools/catalog.ts';
import type { Awaitable } from './tools/tool.ts';

/** Periodic work, run by one worker of a cluster. It must be idempotent. */
export interface Job {
  /** Begins the log's line about a failure, as in "Deleting old runs failed". */
  name: string;
  everyMs: number;
  run(signal: AbortSignal): Promise<unknown>;
}

export interface Contributions {
  tools?: ToolSource[];
  /** Parts of a run's first message. */
  sections?: Section[];
  reactions?: Reaction[];
  /** The Temporal activities that its workflows call, by name. */
  activities?: object;
  jobs?: Job[];
  hooks?: Partial<HookFunctions>;
  /** Adds HTTP routes that are not operations. They need a token, as operations do. */
  routes?(app: FastifyInstance, callerOf: (request: FastifyRequest) => Caller): void;
}

/** A folder of `src/features` exports one of these from its index, and is named in `src/features/index.ts`. */
export interface Feature {
  operations?: readonly Operation[];
  /** Its keys in dogged.yaml. It reads them with `settingsOf`. */
  settings?: z.ZodRawShape;
  /** Its migrations, numbered in one series with those of the core and the other features. */
  migrations?: Migrations;
  projections?: Projection[];
  /** Values that must appear in no journal and no log. */
  secrets?(given: Pick<Core, 'settings' | 'env'>): (string | undefined)[];
  /** Runs in every process as it starts, after the `setup` of each feature before it in the list. */
  setup?(core: Core): Awaitable<Contributions>;
}
