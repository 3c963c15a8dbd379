import { Webhook as Signer } from 'standardwebhooks';
import type { AddressFilter } from '../../core/network/address-filter.ts';
import { causeOf, request } from '../../core/network/request.ts';
import { Problem } from '../../core/run/problem.ts';
import { oneLine } from '../../core/run/text.ts';

const PATIENCE_SECONDS = 15;

export interface Message {
  id: string;
  url: string;
  secret: string;
  body: string;
}

export interface Receipt {
  responseStatus: number | null;
  /** null if the receiver accepted the message. */
  error: string | null;
  /** The address filter refused the address. */
  refused?: boolean;
  /** From the receiver's Retry-After header. */
  retryAfterMs?: number;
}

export const newSecret = (random: Buffer): string => `whsec_${random.toString('base64')}`;

/** Retry-After is a number of seconds or a date. */
function delayOf(retryAfter: string): number | undefined {
  return [Number(retryAfter) * 1000, Date.parse(retryAfter) - Date.now()].find(Number.isFinite);
}

/** Signs a message as Standard Webhooks says, and posts it once. The answer's body is never read. */
export async function post(
  addressFilter: AddressFilter,
  { id, url, secret, body }: Message,
  stop?: AbortSignal,
): Promise<Receipt> {
  const now = new Date();
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Signer(secret).sign(id, now, body),
  };
  const timeout = AbortSignal.timeout(PATIENCE_SECONDS * 1000);
  const signal = AbortSignal.any(stop ? [stop, timeout] : [timeout]);
  try {
    return await request(addressFilter, new URL(url), { method: 'POST', headers, body, signal }, async (response) => ({
      responseStatus: response.status,
      error: response.ok ? null : `The receiver answered ${response.status}.`,
      retryAfterMs: delayOf(response.headers.get('retry-after') ?? ''),
    }));
  } catch (error) {
    const cause = timeout.aborted ? `There was no answer within ${PATIENCE_SECONDS} seconds.` : causeOf(error);
    return { responseStatus: null, error: oneLine(cause, 500), refused: error instanceof Problem };
  }
}
