import { Option } from 'commander';
import { isPassing } from '../client/index.ts';
import { newIdempotencyKey } from '../client/keys.ts';
import { messageOf, Problem } from '../core/run/problem.ts';

export function keyOption(): Option {
  return new Option('--idempotency-key <key>', 'However often it is sent with this key, it takes effect once.');
}

/** Sends a change under a key, and names the key where the change may have been stored without an answer. */
export async function sendRepeatably<Answer>(
  { idempotencyKey = newIdempotencyKey() }: { idempotencyKey?: string },
  send: (options: { idempotencyKey: string }) => Promise<Answer>,
): Promise<Answer> {
  try {
    return await send({ idempotencyKey });
  } catch (error) {
    if (!isPassing(error)) throw error;
    const hint = `To try again with no risk of doing it twice, add --idempotency-key ${idempotencyKey}`;
    throw new Problem((error as Problem).code, messageOf(error), { hint });
  }
}
