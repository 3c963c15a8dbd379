import type { AgentChoice } from './operations/agent-versions.ts';
import type { OperationContext } from './operations/operation.ts';
import type { Uploads } from './operations/uploads.ts';
import type { Caller } from './run/actor.ts';
import type { Limits } from './run/agent.ts';
import type { Lease } from './run/lease.ts';
import type { RunSetup } from './run/run.ts';
import type { ScriptedReply } from './run/script.ts';
import type { Catalog } from './tools/catalog.ts';
import type { WorkspaceHooks } from './workspace/workspace.ts';

/** The points at which the core consults its features. To refuse, a hook throws a `Problem`. */
export interface HookFunctions extends WorkspaceHooks {
  /** Narrows or refuses a new run or a fork before it is stored. `callId` is the parent's call that awaits it. */
  admitRun(
    setup: RunSetup,
    context: OperationContext,
    asked: { limits?: Partial<Limits>; callId?: string },
  ): Promise<RunSetup>;
  /** Is told which version of its agent a new run has, and may substitute another. */
  chooseAgent(setup: RunSetup, choice: AgentChoice): Promise<RunSetup>;
  /** Supplies a script, and the files that it works on, for a run of the scripted model that has none. */
  defaultScript(runId: string): { script: ScriptedReply[]; files: Uploads };
  /** Refuses limits that the caller may not set. */
  checkLimits(context: OperationContext, limits: Partial<Limits>): void;
  /** Says why nothing more may be spent for a user just now, if that is so. */
  refuseSpending(user: Caller): Promise<string | undefined>;

  /** These two authorise every step of a run. They may also pause the run, or finish the call with an error. */
  beforeTurn(lease: Lease): Promise<void>;
  beforeCall(lease: Lease, callId: string): Promise<void>;
  /** Refuses a decision that comes as a Temporal signal, which does not say who sent it. */
  beforeSignalDecision(): Promise<void>;
  /** Returns the catalog that one run uses, such as one with stand-ins for an evaluation. */
  catalogFor(catalog: Catalog, setup: RunSetup): Catalog;
  /** Those of the paths that tell of other people's runs. `asked` is the glob or path that led to them. */
  filesOfOthers(setup: RunSetup, paths: string[], asked: string): Promise<string[]>;

  /** Whether the feature holds anything, such as a schedule or a webhook, that acts in this user's name. */
  actsFor(user: string): Promise<boolean>;
}

/** Each hook's functions, in the order of the features. */
export type Hooks = { [Name in keyof HookFunctions]: HookFunctions[Name][] };

export function createHooks(): Hooks {
  return {
    admitRun: [],
    chooseAgent: [],
    defaultScript: [],
    checkLimits: [],
    refuseSpending: [],
    beforeTurn: [],
    beforeCall: [],
    beforeSignalDecision: [],
    catalogFor: [],
    filesOfOthers: [],
    actsFor: [],
    aroundFileChange: [],
    confineSearch: [],
    protectedPrograms: [],
    holdsContent: [],
  };
}

export function catalogFor({ catalog, hooks }: { catalog: Catalog; hooks: Hooks }, setup: RunSetup): Catalog {
  return hooks.catalogFor.reduce((seen, hook) => hook(seen, setup), catalog);
}

export async function filesOfOthers(
  hooks: Hooks,
  ...input: Parameters<HookFunctions['filesOfOthers']>
): Promise<Set<string>> {
  return new Set((await Promise.all(hooks.filesOfOthers.map((hook) => hook(...input)))).flat());
}
