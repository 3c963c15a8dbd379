import { z } from 'zod';
import { bigIntAsText, exactOf, integerOf, mapLeaves } from '../../core/run/json.ts';
import { codeOf, messageOf, Problem, validate } from '../../core/run/problem.ts';
import { Effect } from '../../core/run/results.ts';
import { oneLine, type Redactor } from '../../core/run/text.ts';
import { unlessAborted } from '../../core/tools/abort.ts';
import { causeOf, chainOf, neverConnected, OutcomeUnknown, TryAgain } from '../../core/tools/faults.ts';
import { type Awaitable, type CallContext, jsonSchemaOf, type Tool, type ToolOutput } from '../../core/tools/tool.ts';

/** A sentence that says what is wrong, or a falsy value. So `a > b && 'why'` is valid. */
type Objection = Awaitable<string | false | null | undefined | void>;

/** What a tool of your own knows of the call that it serves. */
export interface ToolCall {
  runId: string;
  user: string;
  scope: string | null;
  /** What the run was started with. The model neither sees nor chooses it. */
  metadata: Record<string, unknown>;
  /** The same on every attempt at this call, after a crash too, and for no other call. */
  idempotencyKey: string;
  /** Aborts on a cancel and on the timeout. */
  signal: AbortSignal;
  /** Hides a secret that the call has obtained, such as a session's token, from the model, the journal and the log. */
  addSecret(secret: string): void;
}

export interface ToolDefinition<Input extends z.ZodType = z.ZodType, Output = unknown> {
  name: string;
  /** What it does and when to use it. `find_tools` searches this. */
  description: string;
  input: Input;
  /** `external` is for what cannot be undone, and asks a person first. */
  effect: Effect;
  /** Lets an external call run unasked wherever `approval` gives no reason. dogged.yaml can overrule it. */
  preapproved?: boolean;
  /** Checks the result, and strips from it what the schema does not name. */
  output?: z.ZodType<unknown, Output>;
  examples?: z.input<Input>[];
  /** Whether a second call with the same idempotency key does no harm. Such a call is retried. */
  idempotent?: boolean;
  /** Values to hide from the model, the journal and the log. One that is unset or empty is passed over. */
  secrets?: (string | undefined)[];
  /** For `run`, and for each of the other functions. Default 60. */
  timeoutSeconds?: number;
  /** How many external effects one call has, such as one for each recipient. Default 1. */
  effects?(input: z.output<Input>): number;
  /** Why the call cannot work. Checked before anyone is asked, and again just before it runs. */
  precondition?(input: z.output<Input>, call: ToolCall): Objection;
  /** Why a person must approve this input. No grant or rule waives it, and edited input is checked again. */
  approval?(input: z.output<Input>, call: ToolCall): Objection | Awaitable<boolean>;
  /** What the approver is shown. If it has changed when the call is about to run, they are asked again. */
  preview?(input: z.output<Input>, call: ToolCall): Awaitable<string>;
  /** Text reaches the model as it is, and anything else as JSON. To fail, throw. */
  run(input: z.output<Input>, call: ToolCall): Awaitable<Output>;
  /** What is wrong with the result, if anything. The model is told this, and that the call ran. */
  postcondition?(output: NoInfer<Output>, input: z.output<Input>, call: ToolCall): Objection;
}

const Hook = z.custom((value) => typeof value === 'function', 'must be a function');
const Schema = z.custom((value) => value instanceof z.ZodType, 'must be a zod 4 schema');

const Secret = z
  .string()
  .trim()
  .refine(
    (secret) => secret === '' || secret.length >= 8,
    'must have 8 characters or more, since hiding a shorter one would garble ordinary text',
  );

const Effects = z.object({ effects: z.int().min(0) });

const Definition = z.strictObject({
  name: z.string().regex(/^[A-Za-z][\w.-]{0,127}$/, 'use letters, digits, "_", "." and "-", and start with a letter'),
  description: z.string().trim().min(1),
  input: Schema,
  effect: Effect,
  output: Schema.optional(),
  examples: z.array(z.unknown()).optional(),
  idempotent: z.boolean().optional(),
  preapproved: z.boolean().optional(),
  secrets: z.array(Secret.optional()).optional(),
  timeoutSeconds: z.number().positive().max(86_400).optional(),
  effects: Hook.optional(),
  precondition: Hook.optional(),
  approval: Hook.optional(),
  preview: Hook.optional(),
  run: Hook,
  postcondition: Hook.optional(),
});

/** Declares a tool of your own. Throws where the definition is wrong, so that no mistake waits for a run. */
export function defineTool<Input extends z.ZodType, Output>(
  definition: ToolDefinition<Input, Output>,
): ToolDefinition<Input, Output> {
  try {
    validate(Definition, definition);
    const { type, anyOf, oneOf, allOf } = jsonSchemaOf(definition.input);
    if (type !== 'object' && !(anyOf ?? oneOf ?? allOf)) throw new Error('input: must describe an object');
    const { examples } = definition;
    validate(z.object({ examples: z.array(definition.input).optional() }), { examples });
  } catch (error) {
    throw new Problem('invalid_tool', `The tool ${JSON.stringify(definition?.name ?? '')}: ${messageOf(error)}`);
  }
  return definition;
}

const LOST_CONNECTION = ['ECONNRESET', 'EPIPE', 'ETIMEDOUT', 'UND_ERR_SOCKET', 'UND_ERR_HEADERS_TIMEOUT'];

/** Classifies the errors of `fetch` and most HTTP clients by whether the call may have gone out. */
function faultOf(error: unknown): unknown {
  if (error instanceof Problem || error instanceof TryAgain || error instanceof OutcomeUnknown) return error;
  const { name, statusCode, status } = (error ?? {}) as { name?: string; statusCode?: number; status?: number };
  const httpStatus = statusCode ?? status ?? 0;
  if (neverConnected(error) || httpStatus === 429) return new TryAgain(causeOf(error));
  const lost = name === 'TimeoutError' || chainOf(error).some((each) => LOST_CONNECTION.includes(codeOf(each) ?? ''));
  return lost || httpStatus >= 500 ? new OutcomeUnknown(causeOf(error)) : error;
}

/** Stops waiting at the timeout or on a cancel, also for work that ignores its signal. */
function bounded<Result>(
  { runId, user, scope, metadata, idempotencyKey, signal }: CallContext,
  seconds: number,
  work: (call: Omit<ToolCall, 'addSecret'>) => Awaitable<Result>,
): Promise<Result> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new OutcomeUnknown(`it gave no answer in ${seconds} s.`)), seconds * 1000);
  const either = AbortSignal.any([signal, late.signal]);
  const call = { runId, user, scope, metadata: structuredClone(metadata), idempotencyKey, signal: either };
  return unlessAborted(either, () => work(call)).finally(() => clearTimeout(timer));
}

/** Parses input, converting between number and bigint where the schema wants the other and no digit changes. */
function parseIntegers(schema: z.ZodType, given: unknown): unknown {
  const input = mapLeaves(given, exactOf);
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  for (const issue of parsed.error.issues) {
    if (issue.code !== 'invalid_type') continue;
    const key = issue.path.at(-1) ?? '';
    const holder = issue.path.slice(0, -1).reduce((outer, step) => Object(outer[step]), Object(input));
    const value: unknown = holder[key];
    if (issue.expected === 'bigint' && Number.isSafeInteger(value)) holder[key] = BigInt(value as number);
    if (issue.expected === 'number' && typeof value === 'bigint') holder[key] = integerOf(String(value));
  }
  return validate(schema, input);
}

export function toolFrom(definition: ToolDefinition, redactor: Redactor): Tool {
  const { name, description, effect, idempotent, examples, output, timeoutSeconds = 60 } = defineTool(definition);
  const { precondition, approval, preview, postcondition, effects } = definition;

  function hide(given: string, origin: Parameters<Redactor['add']>[1]): void {
    const { secret } = validate(z.object({ secret: Secret }), { secret: given });
    if (secret) redactor.add(secret, origin);
  }
  for (const secret of definition.secrets ?? []) hide(secret ?? '', 'declared');

  const serve = <Result>(context: CallContext, work: (call: ToolCall) => Awaitable<Result>): Promise<Result> =>
    bounded(context, timeoutSeconds, (call) => work({ ...call, addSecret: (secret) => hide(secret, 'obtained') }));

  /** These hooks run before the effect, so even a timeout in one means that nothing was done. */
  const before = <Result>(context: CallContext, work: (call: ToolCall) => Awaitable<Result>): Promise<Result> =>
    serve(context, work).catch((error) => {
      throw error instanceof OutcomeUnknown ? new Error(`${name} was not run: ${error.message}`) : error;
    });

  async function review(input: unknown, call: ToolCall): Promise<string | undefined> {
    const unmet = await precondition?.(input, call);
    if (unmet) throw new Problem('precondition_failed', unmet, { hint: 'Nothing was done.' });
    const reason = await approval?.(input, call);
    return reason === true ? `${name} asks for approval of this input.` : reason || undefined;
  }

  /** The effect has happened by now, so a bad result must not read as a call that never ran. */
  async function report(result: unknown, input: unknown, context: CallContext): Promise<ToolOutput> {
    try {
      const checked = output ? validate(output, result) : result;
      const data = typeof checked === 'string' ? checked : JSON.stringify(checked, (_, leaf) => bigIntAsText(leaf));
      const unmet = await serve(context, (call) => postcondition?.(result, input, call));
      if (unmet) return { error: 'postcondition_failed', summary: `${name} ran, but: ${unmet}`, data };
      return { summary: `${name} succeeded.`, data };
    } catch (error) {
      const summary = `${name} ran, but its result is not as it should be: ${oneLine(messageOf(error), 300)}`;
      return { error: 'bad_output', summary, data: 'Check what it did before you call it again.' };
    }
  }

  return {
    name,
    description,
    effect,
    idempotent,
    own: true,
    preapproved: definition.preapproved,
    effects: effects && ((input) => validate(Effects, { effects: effects(input) }).effects),
    inputSchema: jsonSchemaOf(definition.input),
    details: { examples, output: output && jsonSchemaOf(output), timeoutSeconds },
    asksSometimes: approval !== undefined,
    parse: (input) => parseIntegers(definition.input, input),
    approval: (input, context) => before(context, (call) => review(input, call)),
    preview: preview && (async (input, context) => ({ text: await before(context, (call) => preview(input, call)) })),
    async run(input, context) {
      const running = serve(context, (call) => definition.run(input, call));
      return report(await running.catch((error) => Promise.reject(faultOf(error))), input, context);
    },
  };
}
