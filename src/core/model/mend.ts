import { isThinking } from '../run/conversation.ts';
import { Problem } from '../run/problem.ts';
import type { Transaction } from '../run/state.ts';
import { tokensToCompact } from './compaction.ts';
import type { Answer, Answered } from './models.ts';
import type { ModelProfile } from './providers/provider.ts';
import { leaveOutInvalidMedia, leaveOutLongMedia } from './refused-media.ts';

function leaveOutThinking({ state, emit }: Transaction, cause: string): boolean {
  const isThere = state.conversation.exchanges.some(({ reply }) => reply.some(isThinking));
  if (isThere) emit('context.repaired', { dropped: 'thinking', cause });
  return isThere;
}

/** Removes the part of the context that made the API refuse the request. The next iteration then asks again. */
export function mend(tx: Transaction, { fault, usage }: Exclude<Answer, Answered>, profile: ModelProfile): void {
  const { state, emit } = tx;
  if (fault.kind === 'repairable') {
    const mended = fault.drop === 'media' ? leaveOutInvalidMedia(tx, fault) : leaveOutThinking(tx, fault.message);
    if (!mended) throw new Problem('model_request', `The model API refused the request. ${fault.message}`);
    return;
  }
  emit('model.discarded', { turn: state.turns + 1, reason: 'context_overflow', model: state.setup.model, usage });
  // Compaction costs money and detail, so media go first if it cannot free enough. Half the window is a guess.
  const excess = (fault.kind === 'overflow' ? fault.excessTokens : undefined) ?? profile.window / 2;
  if (excess > tokensToCompact(state, profile)) leaveOutLongMedia(tx);
}
