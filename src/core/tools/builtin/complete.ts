import { z } from 'zod';
import { consult } from '../../model/aside.ts';
import type { Models } from '../../model/models.ts';
import { finishCall, hasUnreadMessage } from '../../run/calls.ts';
import type { DataOf } from '../../run/events.ts';
import { findUnresolvedFailure } from '../../run/guards.ts';
import { pauseRun, setStatus } from '../../run/lifecycle.ts';
import type { SpendingCheck } from '../../run/limits.ts';
import { Confidence, Finding, RunResult } from '../../run/run.ts';
import type { RunState } from '../../run/state.ts';
import { bullets } from '../../run/text.ts';
import { missedRequirements, NO_VERDICT, readVerdict, rubricAside } from '../requirements.ts';
import { builtIn, type CallContext, type Settlement, type Tool } from '../tool.ts';

function notYet(code: string, why: string): Settlement {
  const summary = `The run is not complete: ${why}, then call complete again.`;
  return (tx, call) => finishCall(tx, call, { status: 'error', code, summary });
}

function sendBack(verdict: DataOf<'guard.triggered'>, advice: string): Settlement {
  return (tx, call) => {
    tx.emit('guard.triggered', verdict);
    const text = `${verdict.text}\n${advice}`;
    finishCall(tx, call, { status: 'error', code: verdict.guard, summary: 'The run is not complete.', text });
  };
}

/** Whether a person answered, denied or edited a call of this turn, after the model had written its result. */
function wasOvertaken({ conversation: { latest, messages } }: RunState): boolean {
  if (!latest) return false;
  const answered = (messages.at(-1)?.seq ?? 0) > latest.seq;
  return answered || latest.calls.some(({ edited, result }) => edited || result?.status === 'denied');
}

/** Why the run may not complete with this result, whatever the agent. An objection lasts for the rest of the turn. */
function objectionTo(state: RunState, { outcome }: RunResult): Settlement | undefined {
  if (hasUnreadMessage(state)) return notYet('unread_message', 'a message has just arrived. Act on it');
  if (wasOvertaken(state)) return notYet('unread_result', 'read the other results of this turn');
  const failure = outcome === 'achieved' ? findUnresolvedFailure(state) : undefined;
  const advice = 'Make them good, or choose the outcome that is true. If the goal was reached without them, say how.';
  return failure && sendBack(failure, advice);
}

function conclusion(result: RunResult, missed: string[]): Settlement {
  return (tx, call) => {
    const { cancelling, statusInfo, guardState, setup } = tx.state;
    if (cancelling || statusInfo.status === 'paused') return;
    const objection = objectionTo(tx.state, result);
    if (objection) return objection(tx, call);
    const text = `The result does not meet this agent's requirements:\n${bullets(missed)}`;
    if (missed.length > 0 && guardState.sendBacks < setup.guards.sendBacks) {
      const advice = 'Mend this and call complete again, or choose partial or blocked if you cannot.';
      return sendBack({ guard: 'requirements', action: 'send_back', text }, advice)(tx, call);
    }
    finishCall(tx, call, { status: 'ok', summary: 'The run is complete.' });
    const unmet: RunResult = { ...result, outcome: 'partial', summary: `${result.summary}\n\n${text}` };
    setStatus(tx, 'completed', { result: missed.length > 0 ? unmet : result });
  };
}

export function complete(models: Models, checkSpending: SpendingCheck): Tool {
  /** The judge is called only after the free checks pass. At a limit the call stays open, to be judged on resume. */
  async function judged(result: RunResult, rubric: string, context: CallContext): Promise<Settlement> {
    const { state, call, lease, once } = context;
    const objection = objectionTo(state, result);
    if (objection) return objection;
    const halt = !call.prepared && (await checkSpending(state));
    if (halt) {
      const shared = await lease.sharedBudget();
      return (tx) => {
        if (!tx.state.cancelling) pauseRun(tx, halt.reason, `${halt.why} The result waits to be judged.`, { shared });
      };
    }
    const aside = await rubricAside(models, state.setup.model, rubric, state, result);
    const answer = await once(() => consult(models, lease, 'rubric', aside));
    return conclusion(result, readVerdict(answer) ?? [NO_VERDICT]);
  }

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
    takesRedacted: true,
    local: ({ setup }) => !setup.agent.require?.rubric,
    parallel: false,
    run(result, context) {
      if (result.outcome !== 'achieved') return conclusion(result, []);
      const { agent, script } = context.state.setup;
      const missed = missedRequirements(context.state, result);
      // A run that follows a script has no model to judge it.
      const rubric = !script && agent.require?.rubric;
      return rubric && missed.length === 0 ? judged(result, rubric, context) : conclusion(result, missed);
    },
  });
}
