import { z } from 'zod';
import type { Call } from '../run/conversation.ts';
import type { Lease } from '../run/lease.ts';
import { type Problem, validate } from '../run/problem.ts';
import type { Effect, FileChange, SeenFile } from '../run/results.ts';
import type { Metadata } from '../run/run.ts';
import type { RunState, Transaction } from '../run/state.ts';
import type { Workspace } from '../workspace/workspace.ts';

export type Awaitable<Value> = Value | Promise<Value>;

/** The context that every tool gets for a call. */
export interface ToolContext {
  runId: string;
  user: string;
  scope: string | null;
  metadata: Metadata;
  /** The same on every attempt at this call, and for no other call. */
  idempotencyKey: string;
  signal: AbortSignal;
  workspace: Workspace;
}

/** The fuller context that built-in tools get. */
export interface CallContext extends ToolContext {
  state: RunState;
  call: Call;
  lease: Lease;
  /** Aborts when the run's working time is used up, as `signal` then does. */
  timeUp: AbortSignal;
  /** Runs `prepare` and journals its value. A later attempt at the call gets the stored value instead. */
  once<Value>(prepare: () => Promise<Value>): Promise<Value>;
}

export interface Media {
  mediaType: string;
  bytes: Buffer;
}

export interface ToolOutput {
  /** One line. */
  summary: string;
  /** Text is shown as it is, anything else as JSON. */
  data?: unknown;
  /** An error code, for a failure that still has data or changes to report. Otherwise throw a `Problem`. */
  error?: string;
  media?: Media[];
  saw?: SeenFile[];
  changes?: FileChange[];
}

/** Returned by a tool that changes the run itself. It finishes or suspends the call, in one transaction. */
export type Settlement = (tx: Transaction, call: Call) => void;

export interface Preview {
  text: string;
  /** What must be unchanged when the approved call runs. By default the whole text. */
  fingerprint?: string;
  saw?: SeenFile[];
}

export interface ToolBehaviour<Input> {
  name: string;
  description: string;
  effect: Effect;
  /** Where the effect depends on the input. */
  effectOf?(input: Input, context: CallContext): Awaitable<Effect>;
  /** Whether an interrupted call may be run again, with the same idempotency key. Reads always may. */
  idempotent?: boolean;
  /** Whether calls run side by side. By default, reads do. */
  parallel?: boolean;
  /** Whether it is quick, has no effect and uses no network, and so can be a local activity. */
  local?: boolean | ((state: RunState) => boolean);
  /** Whether its input is only told or noted, and so may lose a secret. Any other call with a secret is refused. */
  takesRedacted?: boolean;
  /** How many external effects one call has. Default 1. */
  effects?(input: Input): number;
  /** A reason to ask a person about this input, which nothing waives. */
  approval?(input: Input, context: CallContext): Awaitable<string | undefined>;
  /** What a remembered approval covers, where that is less than the whole tool: one host, say. */
  grantKey?(input: Input): string;
  preview?(input: Input, context: CallContext): Awaitable<Preview>;
  /** A `Problem` that it throws reaches the model with its code and hint; any other error as `tool_failed`. */
  run(input: Input, context: CallContext): Awaitable<ToolOutput | Settlement>;
  /** Reports on a call that an earlier attempt began. Without it, that call's outcome is unknown. */
  recover?(input: Input, context: CallContext): Awaitable<ToolOutput>;
}

export interface Tool<Input = unknown> extends ToolBehaviour<Input> {
  inputSchema: Record<string, unknown>;
  /** Throws a `Problem` that names the wrong fields. */
  parse(input: unknown): Input;
  /** More for `find_tools` to show, such as examples, limits or the shape of the output. */
  details?: Record<string, unknown>;
  /** Whether `approval` can ever return a reason. False for a tool that uses it only to validate input. */
  asksSometimes?: boolean;
  /** The tool's author says that it needs no approval. dogged.yaml overrides this, and MCP servers cannot set it. */
  preapproved?: boolean;
  /** Whether it is the user's own, from `defineTool`. */
  own?: boolean;
  /** Why no run may call this tool. It is listed only so that the model gets this explanation. */
  refusal?: Problem;
}

export function jsonSchemaOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    // zod bounds every integer by the largest safe one, and spells out each format. Neither tells a reader anything.
    override({ jsonSchema, zodSchema }) {
      if (zodSchema._zod.def.type === 'bigint') jsonSchema.type = 'integer';
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.format?.startsWith('date')) delete jsonSchema.pattern;
    },
  });
  return json;
}

/** A tool whose input is described with zod. */
export function builtIn<Schema extends z.ZodType>({
  input,
  ...behaviour
}: ToolBehaviour<z.output<Schema>> & { input: Schema; details?: Tool['details'] }): Tool {
  return { ...behaviour, inputSchema: jsonSchemaOf(input), parse: (value) => validate(input, value) };
}
