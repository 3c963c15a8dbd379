import { z } from 'zod';
import { finishCall, hasUnreadMessage } from '../../domain/calls.ts';
import type { Call } from '../../domain/conversation.ts';
import type { DataOf } from '../../domain/events.ts';
import { findUnresolvedFailure } from '../../domain/guards.ts';
import { setStatus } from '../../domain/lifecycle.ts';
import { Confidence, Finding, RunResult } from '../../domain/run.ts';
import type { Transaction } from '../../domain/state.ts';
import { bullets } from '../../domain/text.ts';
import type { Models } from '../../model/models.ts';
import { missedRequirements } from '../requirements.ts';
import { builtIn, type Tool } from '../tool.ts';

function sendBack(tx: Transaction, call: Call, verdict: DataOf<'guard.triggered'>, advice: string): void {
  tx.emit('guard.triggered', verdict);
  finishCall(tx, call, {
    status: 'error',
    code: verdict.guard,
    summary: 'The run is not complete.',
    text: `${verdict.text}\n${advice}`,
  });
}

/** Whether a person answered, denied or edited a call of this very turn, which the result cannot have allowed for. */
function wasOvertaken({ state: { conversation } }: Transaction): boolean {
  const { latest, messages } = conversation;
  if (!latest) return false;
  const answered = (messages.at(-1)?.seq ?? 0) > latest.seq;
  return answered || latest.calls.some(({ edited, result }) => edited || result?.status === 'denied');
}

function conclude(tx: Transaction, call: Call, result: RunResult, missed: string[]): void {
  if (tx.state.cancelling || tx.state.standing.status === 'paused') return;
  if (hasUnreadMessage(tx)) {
    const summary = 'The run is not complete: a message has just arrived. Act on it, then call complete again.';
    return finishCall(tx, call, { status: 'error', code: 'unread_message', summary });
  }
  if (wasOvertaken(tx)) {
    const summary = 'The run is not complete: read the other results of this turn, then call complete again.';
    return finishCall(tx, call, { status: 'error', code: 'unread_result', summary });
  }
  const failure = result.outcome === 'achieved' && findUnresolvedFailure(tx.state);
  if (failure) {
    const advice = 'Make them good, or choose the outcome that is true. If the goal was reached without them, say how.';
    return sendBack(tx, call, failure, advice);
  }
  const text = `The result does not meet this agent's requirements:\n${bullets(missed)}`;
  if (missed.length > 0 && tx.state.conduct.sendBacks < tx.state.setup.guards.sendBacks) {
    const advice = 'Mend this and call complete again, or choose partial or blocked if you cannot.';
    return sendBack(tx, call, { guard: 'requirements', action: 'send_back', text }, advice);
  }
  finishCall(tx, call, { status: 'ok', summary: 'The run is complete.' });
  const unmet: RunResult = { ...result, outcome: 'partial', summary: `${result.summary}\n\n${text}` };
  setStatus(tx, 'completed', { result: missed.length > 0 ? unmet : result });
}

export function complete(models: Models): Tool {
  return builtIn({
    name: 'complete',
    description:
      'End the run and report to the user. Call it once you have seen the results of all your work, or when you cannot go on. If an answer from the user would let you go on, use ask_user instead.',
    input: z.strictObject({
      outcome: RunResult.shape.outcome.describe(
        'achieved: all of it is done. partial: some is. blocked: it cannot be done.',
      ),
      summary: z
        .string()
        .trim()
        .min(1)
        .describe(
          'All that the user may read: the answer or what was done, where it is, and what is missing or assumed.',
        ),
      data: z.unknown().optional().describe('A structured result, where one was asked for.'),
      confidence: Confidence.optional(),
      findings: z
        .array(Finding)
        .max(200)
        .optional()
        .describe('For a sub-agent: each fact that its parent may rely on.'),
    }),
    effect: 'read',
    local: ({ setup }) => !setup.agent.require?.rubric,
    parallel: false,
    async run(result, context) {
      const missed = result.outcome === 'achieved' ? await missedRequirements(models, result, context) : [];
      return (tx, call) => conclude(tx, call, result, missed);
    },
  });
}
