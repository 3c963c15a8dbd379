import { textOf } from './conversation.ts';
import type { PlanStep, RunResult } from './run.ts';
import type { RunState } from './state.ts';
import { count, oneLine } from './text.ts';

/** Says which limit forbids another model call, if any does. */
export function limitReached({ limits, usage, turns }: RunState): string | undefined {
  if (turns >= limits.turns) return `The limit of ${count(limits.turns, 'turn')} is reached.`;
  if (usage.usd >= limits.usd) {
    const caveat = usage.estimated ? ' The model has no known price, so the highest known one was used.' : '';
    return `The limit of ${limits.usd} USD is reached.${caveat}`;
  }
  if (limits.seconds && usage.ms >= limits.seconds * 1000) {
    return `The limit of ${count(limits.seconds, 'second')} of work is reached.`;
  }
  return undefined;
}

/** What is done and what is left, told from the journal so that stopping costs no model call. */
export function accountOf({ turns, usage, conversation }: RunState, why: string): RunResult {
  const { plan, exchanges, latest } = conversation;
  const titles = (...statuses: PlanStep['status'][]): string[] =>
    plan.filter(({ status }) => statuses.includes(status)).map(({ title }) => title);
  const [done, left] = [titles('done'), titles('active', 'pending')];
  const recent = exchanges
    .slice(-5)
    .flatMap(({ calls }) => calls.filter(({ result }) => result?.status === 'ok').map(({ label }) => label))
    .slice(-5);
  const lastWords = oneLine(textOf(latest?.reply ?? []), 300);
  const summary = [
    `${why} ${count(turns, 'turn')} and ${usage.usd.toFixed(4)} USD so far.`,
    done.length > 0 && `Done: ${done.join('; ')}.`,
    left.length > 0 && `Left: ${left.join('; ')}.`,
    recent.length > 0 && `Latest calls: ${recent.join('; ')}.`,
    lastWords && `The agent last said: ${lastWords}`,
  ];
  return { outcome: 'partial', summary: summary.filter(Boolean).join('\n'), data: { done, left } };
}
