import type { Logger } from 'pino';
import type { AccessSettings } from '../domain/access-settings.ts';
import type { Caller } from '../domain/actor.ts';
import type { EvalSettings } from '../domain/eval-settings.ts';
import type { EvaluationPlan } from '../domain/evaluation.ts';
import type { GuardSettings } from '../domain/guard-settings.ts';
import type { Memories } from '../memory/index.ts';
import type { Models } from '../model/models.ts';
import type { Gate } from '../network/gate.ts';
import type { Store } from '../store/index.ts';
import type { Catalog } from '../tools/catalog.ts';
import type { Workspaces } from '../workspace/workspace.ts';
import type { Background, Timetable } from './background.ts';

/** Temporal, as far as operations need it. */
export interface Engine {
  /**
   * Has the run's workflow look at the journal, and starts one where none is open. It never fails and never takes
   * long: a wake that does not get through stays recorded in the store and is sent later.
   */
  wake(runId: string): Promise<void>;
  /** The run's page in Temporal UI, where its address is known. */
  pageOf(runId: string): string | null;
}

export interface Evaluator {
  settings: EvalSettings;
  /** Starts a stored evaluation's workflow. Like `wake`, it never fails: what does not get through is sent later. */
  launch(plan: EvaluationPlan): Promise<void>;
}

export interface Services {
  store: Store;
  engine: Engine;
  background: Background;
  timetable: Timetable;
  evaluator: Evaluator;
  workspaces: Workspaces;
  memories: Memories;
  catalog: Catalog;
  models: Models;
  guards: GuardSettings;
  access: AccessSettings;
  /** Decides which addresses webhooks may be posted to. */
  webhookGate: Gate;
  log: Logger;
  /** A user's rights as they are now. Throws a `Problem` where there is no such user any more. */
  rightsOf(user: string): Promise<Caller>;
}
