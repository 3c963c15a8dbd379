import { isPassing } from './wire.ts';

/** `randomUUID` is missing from pages that are served over plain HTTP. */
export function newIdempotencyKey(): string {
  return crypto.getRandomValues(new BigUint64Array(2)).join('-');
}

export type SendKeyed = <Answer>(request: string, send: (key: string) => Promise<Answer>) => Promise<Answer>;

/** Gives each change a key. The same change, sent next while the first has no answer, gets the same one. */
export function createKeyKeeper(): SendKeyed {
  let unanswered: { request: string; key: string } | undefined;
  return async (request, send) => {
    const attempt = unanswered?.request === request ? unanswered : { request, key: newIdempotencyKey() };
    unanswered = attempt;
    let isAnswered = true;
    try {
      return await send(attempt.key);
    } catch (error) {
      isAnswered = !isPassing(error);
      throw error;
    } finally {
      if (isAnswered && unanswered === attempt) unanswered = undefined;
    }
  };
}
