import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, messageOf } from '../run/problem.ts';
import { oneLine } from '../run/text.ts';
import type { Tool } from './tool.ts';

const RETRY_DELAYS_MS = [500, 2000];

/** Thrown by a tool that did nothing, for a transient reason such as a busy service. */
export class TryAgain extends Error {}

/** Thrown by a tool whose call went out and got no answer, such as on a timeout or a lost connection. */
export class OutcomeUnknown extends Error {}

/** The call was answered, but with more than can be read. Another attempt would get the same. */
export class AnswerTooLarge extends OutcomeUnknown {}

/** An MCP server no longer knows the session, and so did not look at the request. */
export class SessionExpired extends TryAgain {}

const NO_CONNECTION = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/** An error and those behind it. `fetch` says only "fetch failed", and keeps the reason in `cause`. */
export function chainOf(error: unknown, room = 5): unknown[] {
  const cause = (error as Error | undefined)?.cause;
  return cause && room > 0 ? [error, ...chainOf(cause, room - 1)] : [error];
}

export function causeOf(error: unknown): string {
  const [outer, inner = ''] = [error, chainOf(error).at(-1)].map((each) => messageOf(each) || codeOf(each));
  return oneLine(outer?.includes(inner) ? outer : `${outer}: ${inner}`, 2000);
}

export function neverConnected(error: unknown): boolean {
  return chainOf(error).some((each) => NO_CONNECTION.includes(codeOf(each) ?? ''));
}

/** Retries an idempotent tool after a transient failure, with the same idempotency key. */
export function retrying(tool: Tool): Tool['run'] {
  return async (input, context) => {
    // Once an attempt may have acted, no later failure can show that nothing happened.
    let unknownOutcome: OutcomeUnknown | undefined;
    for (let attempt = 0; ; attempt += 1) {
      try {
        return await tool.run(input, context);
      } catch (error) {
        if (error instanceof OutcomeUnknown) unknownOutcome = error;
        const isTransient = error instanceof OutcomeUnknown || error instanceof TryAgain;
        const delay = RETRY_DELAYS_MS[attempt];
        if (!isTransient || error instanceof AnswerTooLarge || delay === undefined) throw unknownOutcome ?? error;
        await sleep(delay, undefined, { signal: context.signal });
      }
    }
  };
}
