import { type Call, type Conversation, confirmedRefusals } from '../run/conversation.ts';
import type { Transaction } from '../run/state.ts';
import type { Fault } from './providers/provider.ts';

/** Beyond this many, trying each one alone would take more requests than it is worth. */
const MOST_TRIED_ALONE = 20;

const TOO_LONG =
  'An image or PDF in this result is not shown, because it is too long for your context window. Reading it again will not help. Get the part that you need in another way, such as a command that splits the file or extracts its text, or tell the user.';

const refusedBecause = (cause: string): string =>
  `An image or PDF in this result is not shown, because the model API refused it. Reading it again will not help. Get its content in another way, or tell the user. The API said: ${cause}`;

/** These calls' attachments, with the likeliest cause of a refusal first: those of `likelyType`, then the newest. */
function suspectsAmong(calls: Call[], conversation: Conversation, likelyType: string): string[] {
  const media = calls.toReversed().flatMap((call) => {
    const gone = confirmedRefusals(conversation, call).flatMap(({ attachments }) => attachments);
    return call.result?.media?.filter(({ attachment }) => !gone.includes(attachment)) ?? [];
  });
  const likely = media.filter(({ mediaType }) => mediaType.startsWith(likelyType));
  return [...new Set([...likely, ...media].map(({ attachment }) => attachment))];
}

/**
 * The API may not name the attachment that it refuses, but a refused request is free. So each suspect is left out
 * alone, and then growing groups of them. Returns false once leaving out all of them has not helped.
 */
function tryWithout({ state, emit }: Transaction, suspects: string[], cause: string, why: string): boolean {
  const alone = suspects.slice(0, MOST_TRIED_ALONE).map((suspect) => [suspect]);
  const together = suspects.map((_, index) => suspects.slice(0, index + 1)).slice(1);
  const tries = state.retryState.history.filter((step) => step === 'repaired_media').length;
  const attachments = [...alone, ...together][tries];
  if (attachments) emit('context.repaired', { dropped: 'media', cause, refusal: { attachments, why } });
  return attachments !== undefined;
}

/** Leaves out an image or PDF that the API rejected, and tells the model. Returns whether there was one to try. */
export function leaveOutInvalidMedia(tx: Transaction, { message }: Fault): boolean {
  const { conversation } = tx.state;
  const calls = conversation.exchanges.flatMap((exchange) => exchange.calls);
  const likelyType = /image/i.test(message) && !/pdf|document/i.test(message) ? 'image/' : 'application/pdf';
  return tryWithout(tx, suspectsAmong(calls, conversation, likelyType), message, refusedBecause(message));
}

/** Leaves out media that overflow the window. Only the latest turn's can be the cause, as earlier ones have fitted. */
export function leaveOutLongMedia(tx: Transaction): boolean {
  const { conversation } = tx.state;
  const suspects = suspectsAmong(conversation.exchanges.at(-1)?.calls ?? [], conversation, 'application/pdf');
  return tryWithout(tx, suspects, 'It does not fit the context window.', TOO_LONG);
}
