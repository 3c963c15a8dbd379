// Browsers run this file too, so nothing that it imports may need Node.
import { type Call, callsOf, textOf } from '../../core/run/conversation.ts';
import type { IgnoredBy } from '../../core/run/event-readers.ts';
import type { Block, DataOf, RunEvent } from '../../core/run/events.ts';
import { abandonedBy } from '../../core/run/rewind.ts';
import { hasEnded } from '../../core/run/run.ts';
import { advance, newState } from '../../core/run/state.ts';
import { clip, oneLine } from '../../core/run/text.ts';
import { createPlanReview } from './plan-review.ts';
import type { CallCounts, PathStep, Report, ReportedCall } from './report.ts';
import { createWasteJudge, hasFailed, wasInterrupted } from './waste.ts';

const FIRST_TURNS = 50;
const LAST_TURNS = 150;
const MOST_CALLS_IN_TURN = 20;
const MOST_LISTED = 100;

/** Replaces every tool name that the model made up, so that such names cannot grow a list without bound. */
const UNKNOWN_TOOL = '(unknown)';

const PURPOSES: Record<string, string> = {
  'model.replied': 'turns',
  'model.discarded': 'retries',
  'model.retrying': 'retries',
  'context.compacted': 'compaction',
};

type Lists = 'guards' | 'failedCalls' | 'wastedCalls' | 'deniedCalls' | 'emptySearches' | 'feedback';
type OwnFields = 'forkedFrom' | 'startedAt' | 'endedAt' | 'turns' | 'totals' | Lists;

/** What a fork does not inherit. */
interface Tally extends Pick<Report, OwnFields> {
  tools: Map<string, CallCounts>;
  usdByPurpose: Map<string, number>;
}

const noCalls = (): CallCounts => ({ calls: 0, failed: 0, wasted: 0, denied: 0, ms: 0 });

function newTally(startedAt: string, forkedFrom: string | null): Tally {
  return {
    forkedFrom,
    startedAt,
    endedAt: null,
    turns: 0,
    totals: { ...noCalls(), guards: 0 },
    tools: new Map(),
    usdByPurpose: new Map(),
    guards: [],
    failedCalls: [],
    wastedCalls: [],
    deniedCalls: [],
    emptySearches: [],
    feedback: [],
  };
}

function keepLast<Item>(list: Item[], item: Item): void {
  if (list.push(item) > MOST_LISTED) list.shift();
}

function countCall(tally: Tally, { data }: RunEvent<'tool.finished'>, { wasted }: ReportedCall): void {
  const tool = data.code === 'unknown_tool' ? UNKNOWN_TOOL : oneLine(data.tool);
  const ofTool = tally.tools.get(tool) ?? noCalls();
  tally.tools.set(tool, ofTool);
  for (const counts of [ofTool, tally.totals]) {
    counts.calls += 1;
    counts.failed += Number(hasFailed(data));
    counts.wasted += Number(wasted !== null);
    counts.denied += Number(data.status === 'denied');
    counts.ms += data.ms;
  }
}

function countCost({ usdByPurpose }: Tally, { type, data }: RunEvent): void {
  if (!('usage' in data)) return;
  const purpose = 'purpose' in data ? data.purpose : (PURPOSES[type] ?? type);
  usdByPurpose.set(purpose, (usdByPurpose.get(purpose) ?? 0) + data.usage.usd);
}

/** A search for tools lists each one that it finds as a line of JSON, in the journals of every version. */
function foundNothing({ tool, status, text = '' }: DataOf<'tool.finished'>): boolean {
  return tool === 'find_tools' && status === 'ok' && !/^\{"name":/m.test(text);
}

function thoughtOf(content: Block[]): string {
  return content.flatMap(({ type, thinking }) => (type === 'thinking' ? [String(thinking)] : [])).join(' ');
}

/** Folds a journal into its report, which stays the same size however long the run is. */
export function createReporter(runId: string, created: RunEvent<'run.created'>, isAbandoned: (seq: number) => boolean) {
  const state = newState(runId, created);
  const plan = createPlanReview();
  const waste = createWasteJudge();
  const path: PathStep[] = [];
  let omittedTurns = 0;
  let tally = newTally(created.at, null);
  /** The latest reply's calls. The state has none of these for a turn that a rewind took back. */
  let open = new Map<string, Call & { reason?: string }>();

  function addTurn({ seq, data }: RunEvent<'model.replied'>): void {
    const { turn, content } = data;
    open = new Map(callsOf(data).map((call) => [call.id, call]));
    tally.turns += 1;
    const [thought, said] = [oneLine(thoughtOf(content), 300), oneLine(textOf(content), 300)];
    path.push({ seq, turn, thought, said, calls: [], inherited: false, abandoned: isAbandoned(seq) });
    if (path.length > FIRST_TURNS + LAST_TURNS) omittedTurns += path.splice(FIRST_TURNS, 1).length;
  }

  function addResult(event: RunEvent<'tool.finished'>): void {
    const { callId, status, code, summary } = event.data;
    const [call, step] = [open.get(callId), path.at(-1)];
    if (!call || !step) return;
    const wasted = waste.judge({ ...call, result: event.data });
    const tool = oneLine(call.tool);
    const outcome = { status, code, summary: clip(summary, 200), wasted };
    const reported = { callId, turn: step.turn, label: call.label, tool, ...outcome };

    if (!wasInterrupted(event.data)) countCall(tally, event, reported);
    if (step.calls.length < MOST_CALLS_IN_TURN) step.calls.push(reported);
    if (!step.abandoned && tool !== 'update_plan' && tool !== 'complete') plan.noteCall();
    if (wasted) keepLast(tally.wastedCalls, reported);
    if (hasFailed(event.data)) keepLast(tally.failedCalls, reported);
    if (status === 'denied') keepLast(tally.deniedCalls, { ...reported, reason: call.reason ?? null });
    if (foundNothing(event.data)) {
      keepLast(tally.emptySearches, oneLine((call.input as { query: string }).query, 300));
    }
  }

  /** Give it every event after `run.created`, in order. */
  function add(event: RunEvent): void {
    advance(state, event, isAbandoned(event.seq));
    countCost(tally, event);
    const amend = (callId: string, change: object): unknown => Object.assign(open.get(callId) ?? {}, change);

    switch (event.type) {
      case 'model.replied':
        addTurn(event);
        break;
      case 'tool.started':
        amend(event.data.callId, { effect: event.data.effect });
        break;
      case 'approval.decided':
        amend(event.data.callId, { reason: event.data.reason && clip(event.data.reason, 500) });
        break;
      case 'tool.finished':
        addResult(event);
        break;
      case 'plan.updated':
        if (!isAbandoned(event.seq)) plan.update(event.data.steps);
        break;
      case 'guard.triggered':
        tally.totals.guards += 1;
        keepLast(tally.guards, { ...event.data, text: clip(event.data.text, 500), turn: state.turns });
        break;
      case 'feedback.given':
        keepLast(tally.feedback, { ...event.data, at: event.at });
        break;
      case 'run.status':
        tally.endedAt = hasEnded(event.data.status) ? event.at : null;
        break;
      case 'run.forked':
        tally = newTally(event.at, event.data.from);
        for (const step of path) step.inherited = true;
        waste.reset();
        break;
      case 'run.rewound':
      case 'message.received':
      case 'context.compacted':
        waste.reset();
        break;
      default:
        event.type satisfies IgnoredBy<'report'>;
    }
  }

  function report(): Report {
    const { setup, statusInfo, usage, seq } = state;
    return {
      runId,
      seq,
      goal: clip(setup.goal, 2000),
      agent: setup.agent.name,
      version: setup.version,
      model: setup.model,
      ...statusInfo,
      confidence: statusInfo.result?.confidence ?? null,
      usage,
      ...tally,
      tools: [...tally.tools].map(([tool, counts]) => ({ tool, ...counts })).sort((a, b) => b.calls - a.calls),
      usdByPurpose: Object.fromEntries(tally.usdByPurpose),
      plan: plan.review(),
      path,
      omittedTurns,
    };
  }

  return { add, report };
}

/** The report of a journal that is held whole, such as a trajectory file. */
export function reportFrom(runId: string, [created, ...events]: RunEvent[]): Report {
  if (created?.type !== 'run.created') throw new Error('A journal starts with run.created.');
  const reporter = createReporter(runId, created, abandonedBy(events.filter((event) => event.type === 'run.rewound')));
  for (const event of events) reporter.add(event);
  return reporter.report();
}
