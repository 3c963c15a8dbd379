import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { type Client, createClient, isPassing } from '../client/index.ts';
import { codeOf, messageOf, Problem } from '../core/run/problem.ts';
import { writeAtomically } from '../core/workspace/atomic.ts';
import type { Evaluation } from '../features/evals/evaluation.ts';
import { DEFAULTS } from '../server/defaults.ts';
import { renderJUnit, renderProgress, renderReport } from './eval-report.ts';
import { connect, homeOption, positiveNumber } from './options.ts';
import { asJson } from './terminal.ts';

const POLL_MS = 250;
/** How long a server may be away, such as for a restart, before the command gives up on it. */
const PATIENCE_MS = 120_000;

interface EvalOptions {
  home: string;
  workspace?: string;
  repeats?: number;
  budget?: number;
  case?: string[];
  scripted?: boolean;
  json?: boolean;
  junit?: string;
  saveBaseline?: boolean;
}

/** The running server, unless a workspace is named or none is to be found. One that DOGGED_URL names must answer. */
async function runningServer(options: EvalOptions): Promise<Client | undefined> {
  if (options.workspace) return undefined;
  if (process.env.DOGGED_URL) return connect(options);
  try {
    const client = connect(options);
    await client.call('evals.list', { limit: 1 });
    return client;
  } catch (error) {
    if (error instanceof Problem && ['unreachable', 'no_token'].includes(error.code)) return undefined;
    throw error;
  }
}

/** A terminal gets one line that is redrawn, and a log a line at each tenth of the way. */
function progressBar(): { show(evaluation: Evaluation): void; clear(): void } {
  const { stderr } = process;
  let tenths = -1;
  return {
    show(evaluation) {
      const reached = Math.floor((evaluation.progress.done / evaluation.progress.total) * 10);
      if (stderr.isTTY) stderr.write(`\r${renderProgress(evaluation)}`);
      else if (reached > tenths) stderr.write(`${renderProgress(evaluation)}\n`);
      tenths = reached;
    },
    clear() {
      if (stderr.isTTY) stderr.write('\r\x1b[2K');
    },
  };
}

async function follow(client: Client, started: Evaluation, stop: AbortSignal): Promise<void> {
  const bar = progressBar();
  let heardAt = Date.now();
  for (let evaluation = started; ; await sleep(POLL_MS)) {
    try {
      evaluation = await client.call(stop.aborted ? 'evals.cancel' : 'evals.get', { id: started.id });
      heardAt = Date.now();
    } catch (error) {
      if (codeOf(error) === 'wrong_status') break;
      if (!isPassing(error) || stop.aborted || Date.now() - heardAt > PATIENCE_MS) throw error;
    }
    bar.show(evaluation);
    if (evaluation.status !== 'running') break;
  }
  bar.clear();
}

async function evaluate(
  client: Client,
  agent: string,
  options: EvalOptions,
  stop: AbortSignal,
  withRuns: boolean,
): Promise<void> {
  const { repeats, budget, case: cases, scripted, json, junit, saveBaseline } = options;
  const started = await client.call('evals.create', { agent, repeats, budget, cases, scripted }).catch((error) => {
    if (codeOf(error) !== 'no_model') throw error;
    const hint = 'Set ANTHROPIC_API_KEY for the server, or run only the cases that need no model with --scripted.';
    throw new Problem('no_model', 'Some cases need a model, and none can be reached.', { hint });
  });
  await follow(client, started, stop);
  const report = await client.call('evals.report', { id: started.id });
  console.log(json ? asJson(report) : renderReport(report, { withRuns }));
  process.exitCode = report.gate?.passed ? 0 : 1;
  if (junit) {
    await writeAtomically(junit, renderJUnit(report)).catch((error) => {
      throw new Problem('bad_path', `--junit: ${messageOf(error)}`);
    });
  }
  if (saveBaseline) console.error(`Saved ${(await client.call('evals.baseline', { id: started.id })).path}.`);
}

async function evalCommand(agent: string, options: EvalOptions): Promise<void> {
  if (options.saveBaseline && (options.case || options.scripted)) {
    throw new Problem('invalid_input', '--save-baseline needs every case, so leave out --case and --scripted.');
  }
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  const running = await runningServer(options);
  if (running) return evaluate(running, agent, options, stop.signal, true);

  const { startThrowawayServer } = await import('../server/throwaway.ts');
  const server = await startThrowawayServer({ home: options.home, workspace: options.workspace ?? DEFAULTS.workspace });
  const client = createClient({ url: server.url ?? '', token: server.token });
  await Promise.race([evaluate(client, agent, options, stop.signal, false), server.crashed]).finally(() =>
    server.close(),
  );
}

export function addEvalCommand(program: Command): void {
  program
    .command('eval <agent>')
    .description("run an agent's evaluation cases; exits 1 when the gate fails")
    .option('--repeats <n>', 'how often to run each case (default 3)', positiveNumber)
    .option('--budget <usd>', 'the most to spend (default 5)', positiveNumber)
    .option('--case <names...>', 'only these cases, by name or glob')
    .option('--scripted', 'only the cases with scripted replies, which need no key')
    .option('--json', 'print the report as JSON')
    .option('--junit <file>', 'also write the report as JUnit XML')
    .option('--save-baseline', 'make this evaluation the baseline, in evals/AGENT/baseline.json')
    .option('--workspace <dir>', 'evaluate this folder on a server of its own, as happens when none is running')
    .addOption(homeOption())
    .action(evalCommand);
}
