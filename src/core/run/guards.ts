import { isDeepStrictEqual } from 'node:util';
import type { Call, Exchange } from './conversation.ts';
import type { DataOf } from './events.ts';
import type { RunState, Transaction } from './state.ts';
import { sum } from './sum.ts';
import { firstBullets } from './text.ts';

type Verdict = DataOf<'guard.triggered'>;
type Alike = (a: Call, b: Call) => boolean;

const sameInput: Alike = (a, b) => a.tool === b.tool && isDeepStrictEqual(a.input, b.input);
const sameOutcome: Alike = (a, b) =>
  sameInput(a, b) &&
  a.result?.status === b.result?.status &&
  a.result?.summary === b.result?.summary &&
  (a.result?.whole ?? a.result?.text) === (b.result?.whole ?? b.result?.text);

/** A sleep, or an effect that is not itself a repeat, justifies repeating an earlier call. */
function isProgress(call: Call, recent: Exchange[]): boolean {
  if (call.tool === 'sleep') return true;
  const acted = call.result?.status === 'ok' && (call.result.changes?.length || call.started?.effect === 'external');
  return !!acted && !recent.some(({ calls }) => calls.some((other) => other !== call && sameInput(other, call)));
}

/** How often a call was made in close succession, going back from the newest turn. */
function streakOf(call: Call, recent: Exchange[], alike: Alike, withinTurns: number): { all: number; before: number } {
  const counts: number[] = [];
  let quietTurns = 0;
  for (const { calls } of recent.toReversed()) {
    const found = calls.filter((other) => alike(other, call)).length;
    counts.push(found);
    quietTurns = found > 0 ? 0 : quietTurns + 1;
    if (quietTurns >= withinTurns || calls.some((other) => !sameInput(other, call) && isProgress(other, recent))) break;
  }
  const all = sum(counts);
  return { all, before: all - (counts[0] ?? 0) };
}

/** Judges the calls of the turn that has just ended. Each turn is judged once. */
export function findRepeat({ conversation, guardState, setup: { guards } }: RunState): Verdict | undefined {
  const { latest } = conversation;
  if (!latest || guardState.lastRepeatGuard > latest.seq) return undefined;
  const rules = [
    { alike: sameOutcome, notice: guards.repeatNotice, pause: guards.repeatPause, how: 'with the same result' },
    { alike: sameInput, notice: guards.pollNotice, pause: guards.pollPause, how: 'with nothing done in between' },
  ];

  const verdicts = latest.calls.flatMap((call) =>
    rules.flatMap(({ alike, notice, pause, how }): Verdict[] => {
      if (call.tool === 'sleep') return [];
      const { all, before } = streakOf(call, guardState.recentTurns, alike, guards.repeatWithinTurns);
      const text = `${call.label} has been called ${all} times ${how}.`;
      if (all >= pause) return [{ guard: 'repeat', action: 'pause', text }];
      return all >= notice && before < notice ? [{ guard: 'repeat', action: 'notice', text }] : [];
    }),
  );
  return verdicts.find(({ action }) => action === 'pause') ?? verdicts[0];
}

/** Sends a claim of success back to the model while a failed write or external call is unresolved. */
export function findUnresolvedFailure({ guardState }: RunState): Verdict | undefined {
  if (guardState.failures.size === 0) return undefined;
  const labels = [...guardState.failures.values()].map(({ label }) => label);
  const text = `These calls failed or have an unknown outcome, and were not made good:\n${firstBullets(labels, 20)}`;
  return { guard: 'unresolved_failure', action: 'send_back', text };
}

export function restrictAfterViolations(tx: Transaction): void {
  const { guardState, setup } = tx.state;
  if (guardState.restricted || guardState.violations < setup.guards.trespasses) return;
  const text = `The run has made ${guardState.violations} attempts at what policy forbids. All but reads now need approval.`;
  tx.emit('guard.triggered', { guard: 'trespass', action: 'restrict', text });
  tx.emit('alert.raised', { code: 'trespass', text });
  tx.emit('notice.sent', { text });
}
