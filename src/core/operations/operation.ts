import { z } from 'zod';
import type { Core } from '../core.ts';
import type { Receipt } from '../journal/receipts.ts';
import { type Caller, hasRole, type Role } from '../run/actor.ts';
import type { Delta, RunEvent } from '../run/events.ts';
import { forbidden, Problem, validate } from '../run/problem.ts';
import type { Effect } from '../run/results.ts';
import { handleOnce } from './idempotency.ts';

export interface OperationContext extends Core {
  caller: Caller;
  /** Aborts when the caller disconnects. */
  signal: AbortSignal;
  idempotencyKey?: string;
  /** The token that an HTTP request came with. */
  credential?: string;
  /** Set by `invoke`, for a change that has an idempotency key. */
  receipt?: Receipt;
}

/** One thing that a user can do. The routes, the OpenAPI document, the client and the agent's tools are made from these. */
export interface Operation<
  Name extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Output extends z.ZodType = z.ZodType,
> {
  name: Name;
  description: string;
  /** The path's own parameter is `:id`. Other fields travel in the query (GET, DELETE) or the body. */
  route: `${'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'} /v1/${string}`;
  /** The status of success. Default 200. */
  status?: 201;
  input: Input;
  output: Output;
  effect: Effect;
  /** The least role that may do it. */
  role: Role;
  /** Why no agent may do it. */
  humanOnly?: string;
  /** The tool that agents use instead, because it has a guarantee (approval, undo) that this operation lacks. */
  agentUses?: string;
  handler(input: z.output<Input>, context: OperationContext): Promise<z.output<Output>>;
  /**
   * For an operation that creates something: finds what an earlier attempt with the same idempotency key created. With
   * `recall`, the receipt stores no response, and a run may repeat the operation after a crash.
   */
  recall?(input: z.output<Input>, context: OperationContext): Promise<z.output<Output> | undefined>;
}

export function defineOperation<const Name extends string, Input extends z.ZodObject, Output extends z.ZodType>(
  operation: Operation<Name, Input, Output>,
): Operation<Name, Input, Output> {
  return operation;
}

/** The output of an operation that answers with a file. */
export const Download = z.custom<{ name: string; mediaType: string; body: AsyncIterable<string | Buffer> }>();

/** The output of an operation that answers with server-sent events. */
export const EventStream =
  z.custom<AsyncIterable<RunEvent | Delta | { type: string; seq?: undefined; data: unknown }>>();

export const Id = z
  .string()
  .min(1)
  .max(200)
  .regex(/^\P{Cc}*$/u, 'must have no control characters');

export function humanOnlyProblem({ name, humanOnly }: Operation): Problem {
  return new Problem('human_only', `Only a person may use ${name}. ${humanOnly}`, {
    status: 403,
    hint: 'Ask the user to do it.',
  });
}

export function assertMayInvoke(operation: Operation, caller: Caller): void {
  const { name, humanOnly, role } = operation;
  if (humanOnly && caller.agent) throw humanOnlyProblem(operation);
  if (!hasRole(caller, role)) throw forbidden(`${name} needs the role ${role}.`);
}

/** The single entry point for every caller: checks the caller's rights and the input, then runs the handler. */
export async function invoke(operation: Operation, input: unknown, context: OperationContext): Promise<unknown> {
  assertMayInvoke(operation, context.caller);
  return handleOnce(operation, validate(operation.input, input), context);
}
