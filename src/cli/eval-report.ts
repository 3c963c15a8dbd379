import { sum } from '../core/run/sum.ts';
import { count } from '../core/run/text.ts';
import { percent } from '../features/evals/estimates.ts';
import type { Evaluation, EvaluationReport, Measure, PassRate } from '../features/evals/evaluation.ts';
import { renderTable } from './table.ts';
import { paint, plain } from './terminal.ts';

const BAR_WIDTH = 24;

type Case = EvaluationReport['cases'][number];

const withInterval = (rate: PassRate | null): string =>
  rate ? `${percent(rate.rate)} (${Math.round(rate.low * 100)}-${percent(rate.high)})` : '-';

function withSpread({ mean, sd }: Measure, digits: number): string {
  const spread = sd.toFixed(digits);
  return Number(spread) > 0 ? `${mean.toFixed(digits)} ±${spread}` : mean.toFixed(digits);
}

export function renderProgress({ progress: { done, total }, usd, budget }: Evaluation): string {
  const bar = '█'.repeat(Math.floor((done / total) * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
  return `${bar} ${done}/${total} trials, ${usd.toFixed(4)} of ${budget} USD`;
}

/** Each way in which a case's trials went wrong, once, with a run that shows it. */
function troublesOf({ trials }: Case, withRuns = true): string[] {
  const runs = new Map(trials.flatMap(({ reasons, runId }) => reasons.map((reason) => [reason, runId] as const)));
  return [...runs].map(([reason, runId]) => (withRuns && runId ? `${reason} (${runId})` : reason));
}

export function renderReport(report: EvaluationReport, { withRuns }: { withRuns: boolean }): string {
  const { agent, version, model, cases, mix, gate, usd, budget } = report;
  const rows = cases.map(({ name, kind, passed, finished, passRate, ...measures }) => ({
    case: name,
    kind,
    passed: `${passed}/${finished}`,
    'rate (95%)': withInterval(passRate),
    usd: withSpread(measures.usd, 4),
    turns: withSpread(measures.turns, 1),
    wasted: withSpread(measures.wastedCalls, 1),
    seconds: withSpread(measures.seconds, 1),
  }));
  const troubles = cases.flatMap((each) => troublesOf(each, withRuns).map((trouble) => `${each.name}: ${trouble}`));
  const totals = [
    `Pass rate ${withInterval(report.passRate)}, for ${usd.toFixed(4)} of ${budget} USD.`,
    `Mix: ${mix.map(({ kind, cases: amount, share }) => `${amount} ${kind} (${percent(share)})`).join(', ')}. The aim is 6:2:2.`,
    ...(gate?.notes ?? []),
  ];
  const against = gate?.baselineVersion ? ` against the baseline of version ${gate.baselineVersion}` : '';
  const verdict = gate?.passed
    ? paint('green', `The gate passes${against}.`)
    : paint('red', [`The gate fails${against}:`, ...(gate?.failures ?? [])].join('\n  '));
  const title = paint('bold', `${agent}, version ${version}, on ${model}`);
  return [title, renderTable(rows), plain(troubles.join('\n')), plain(totals.join('\n')), verdict]
    .filter(Boolean)
    .join('\n\n');
}

/** XML cannot hold most control characters, even as references, so they are made visible first. */
function xml(text: string | number): string {
  return plain(String(text).toWellFormed())
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[<>&"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** One test for each case, which fails if any of its trials did, and one for the gate. */
export function renderJUnit({ agent, version, cases, repeats, gate }: EvaluationReport): string {
  const tests = cases.map((each) => ({
    name: each.name,
    group: each.kind,
    seconds: sum(each.trials.map(({ seconds }) => seconds)),
    fault: faultOf(each, repeats),
    message: `Passed ${each.passed} of ${count(repeats, 'trial')}.`,
    details: troublesOf(each),
  }));
  const gateTest = {
    name: 'gate',
    group: 'gate',
    seconds: 0,
    fault: gate?.passed ? undefined : 'failure',
    message: 'The gate fails.',
    details: gate?.failures ?? [],
  };
  const all = [...tests, gateTest];
  const lines = all.map(({ name, group, seconds, fault, message, details }) => {
    const body = fault ? `<${fault} message="${xml(message)}">${xml(details.join('\n'))}</${fault}>` : '';
    return `    <testcase classname="${xml(`${agent}.${group}`)}" name="${xml(name)}" time="${seconds.toFixed(3)}">${body}</testcase>`;
  });
  const [failures, errors] = ['failure', 'error'].map((kind) => all.filter(({ fault }) => fault === kind).length);
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<testsuites>',
    `  <testsuite name="${xml(`${agent} ${version}`)}" tests="${all.length}" failures="${failures}" errors="${errors}">`,
    ...lines,
    '  </testsuite>',
    '</testsuites>',
    '',
  ].join('\n');
}

function faultOf({ passed, finished }: Case, repeats: number): 'failure' | 'error' | undefined {
  if (passed < finished) return 'failure';
  return finished < repeats ? 'error' : undefined;
}
