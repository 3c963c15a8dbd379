import { type Call, textOf } from './conversation.ts';
import { QUIET_EXIT } from './guard-state.ts';
import type { Budget } from './limits.ts';
import type { PlanStep, RunResult } from './run.ts';
import type { RunState } from './state.ts';
import { oneLine } from './text.ts';
import { describeCost } from './usage.ts';

/** Error codes which mean that the call did take place. */
const CARRIED_OUT = new Set(['postcondition_failed', 'bad_output', 'exit_code', QUIET_EXIT, 'http_error']);

/** Which of the latest turn's external calls went out, which may have, and which did not. */
function externalCalls(calls: Call[]): Record<'wentOut' | 'uncertain' | 'notSent', string[]> {
  const external = calls.filter(({ started, effect }) => (started?.effect ?? effect) === 'external');
  const isUncertain = ({ started, result }: Call): boolean => (result ? result.status === 'unknown' : !!started);
  const wentOut = ({ result }: Call): boolean => result?.status === 'ok' || CARRIED_OUT.has(result?.code ?? '');
  const labels = (some: Call[]): string[] => some.map(({ started, label }) => started?.label ?? label);
  return {
    wentOut: labels(external.filter(wentOut)),
    uncertain: labels(external.filter(isUncertain)),
    notSent: labels(external.filter((call) => !wentOut(call) && !isUncertain(call))),
  };
}

function spentSoFar(state: RunState, shared: Budget | undefined): string {
  if (!state.guardState.delegated) return `So far: ${describeCost(state)}.`;
  if (shared && state.setup.parentId === null) return `So far, with its sub-agents: ${describeCost(shared)}.`;
  return `So far, without its sub-agents: ${describeCost(state)}.`;
}

/** Summarises what is done and what is left. It is built from the journal, so stopping costs no model call. */
export function summaryOf(state: RunState, why: string, shared?: Budget): RunResult {
  const { conversation, guardState } = state;
  const { plan, exchanges, latest } = conversation;
  const titles = (...statuses: PlanStep['status'][]): string[] =>
    plan.filter(({ status }) => statuses.includes(status)).map(({ title }) => title);
  const [done, left] = [titles('done'), titles('active', 'pending')];
  const recent = exchanges
    .slice(-5)
    .flatMap(({ calls }) => calls.filter(({ result }) => result?.status === 'ok').map(({ label }) => label))
    .slice(-5);
  const lastWords = oneLine(textOf(latest?.reply ?? []), 300);
  const sent = externalCalls(latest?.calls ?? []);
  const listed = (title: string, items: string[]): string | false =>
    items.length > 0 && `${title}: ${items.join('; ')}.`;
  const summary = [
    why,
    spentSoFar(state, shared),
    listed('Done', done),
    listed('Left', left),
    sent.wentOut.length === 0 && listed('Latest calls', recent),
    listed('Went out', sent.wentOut),
    listed('Outcome unknown', sent.uncertain),
    listed('Did not go out', sent.notSent),
    guardState.delegated && 'What its sub-agents did and sent out is in their own runs.',
    lastWords && `The agent last said: ${lastWords}`,
  ];
  return { outcome: 'partial', summary: summary.filter(Boolean).join('\n'), data: { done, left, ...sent } };
}
