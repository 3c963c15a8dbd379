import { isDeepStrictEqual } from 'node:util';
import { finishCall } from '../../core/run/calls.ts';
import type { Call } from '../../core/run/conversation.ts';
import { type CannedResult, type Isolation, matchesCall, STAND_IN } from '../../core/run/isolation.ts';
import { isAllowed, matchesAny } from '../../core/run/policy.ts';
import { Problem } from '../../core/run/problem.ts';
import type { Effect } from '../../core/run/results.ts';
import type { RunSetup } from '../../core/run/run.ts';
import { type Catalog, fixedSource } from '../../core/tools/catalog.ts';
import { lenientParser } from '../../core/tools/json-schema.ts';
import type { CallContext, Settlement, Tool, ToolOutput } from '../../core/tools/tool.ts';
import { findTools, someOf } from '../tool-search/index.ts';

/** The tools that touch nothing but the run and its own workspace. Any other is taken to reach outside. */
const CONTAINED = new Set([
  'read_file',
  'write_file',
  'edit_file',
  'search_files',
  'delete_file',
  'move_file',
  'shell',
  'update_plan',
  'read_result',
  'find_tools',
  'call_tool',
  'delegate',
  'complete',
  'read_skill',
  'remember',
  'recall',
  'forget',
]);

/** Whether a tool does its work in a trial with no canned result. */
export const runsInTrials = (name: string): boolean => CONTAINED.has(name) || name === 'ask_user' || name === 'sleep';

/** Entries with the same pattern answer successive matching calls in order. The last entry then repeats. */
function cannedFor({ results }: Isolation, { call, state }: CallContext): CannedResult | undefined {
  const firstFor = (each: Call): CannedResult | undefined => results.find((canned) => matchesCall(canned, each));
  const first = firstFor(call);
  if (!first) return undefined;
  const series = results.filter(({ tool, input }) => tool === first.tool && isDeepStrictEqual(input, first.input));
  const alike = state.conversation.exchanges
    .flatMap(({ calls }) => calls)
    .filter((other) => other.result?.status !== 'denied' && firstFor(other) === first);
  return series[alike.findLastIndex(({ id }) => id === call.id)] ?? series.at(-1);
}

function outputOf({ tool, result, error }: CannedResult): ToolOutput {
  return error
    ? { error: 'tool_failed', summary: error, data: result }
    : { summary: `${tool} answered.`, data: result };
}

function answerFrom({ answers }: Isolation, canned?: CannedResult): ToolOutput | Settlement {
  if (canned) return outputOf(canned);
  return (tx, call) => {
    const text = answers[tx.state.conversation.messages.length];
    if (text === undefined) {
      const summary = 'The user does not answer. Decide, and note it in your summary.';
      return finishCall(tx, call, { status: 'ok', summary });
    }
    tx.emit('message.received', { text, by: STAND_IN, answers: call.id });
    finishCall(tx, call, { status: 'ok', summary: 'The user answered.', text });
  };
}

function standIn(trial: Isolation, context: CallContext): ToolOutput {
  const canned = cannedFor(trial, context);
  if (canned) return outputOf(canned);
  if (context.call.tool === 'sleep') return { summary: 'Slept.' };
  throw new Problem('not_canned', `${context.call.tool} cannot be reached here: the case has no result for this call.`);
}

/** Wraps a tool so that it looks the same to the model and the policy, but neither waits nor reaches outside. */
function contain(tool: Tool, trial: Isolation): Tool {
  const { name, preview, recover, refusal, own = false } = tool;
  if (refusal) return tool;
  if (name === 'ask_user') return { ...tool, run: (_, context) => answerFrom(trial, cannedFor(trial, context)) };
  const mayRun = CONTAINED.has(name) || (own && matchesAny(trial.real, name));

  /** `effectOf` may itself use the network, so it is called only for a call that the real tool would run. */
  async function effectOf(input: unknown, context: CallContext): Promise<Effect> {
    if (!tool.effectOf) return tool.effect;
    const canned = cannedFor(trial, context);
    return mayRun && !canned ? tool.effectOf(input, context) : (canned?.effect ?? 'external');
  }
  const isReal = async (input: unknown, context: CallContext): Promise<boolean> =>
    mayRun && !cannedFor(trial, context) && (await effectOf(input, context)) !== 'external';
  const orStandIn =
    <Output>(real: (input: unknown, context: CallContext) => Output | Promise<Output>) =>
    async (input: unknown, context: CallContext): Promise<Output | ToolOutput> =>
      (await isReal(input, context)) ? real(input, context) : standIn(trial, context);

  return {
    ...tool,
    effectOf,
    // What people have approved for live runs does not count here.
    grantKey: () => 'in a trial',
    idempotent: mayRun ? tool.idempotent : true,
    preview: async (input, context) =>
      preview && (await isReal(input, context)) ? preview(input, context) : { text: name },
    run: orStandIn(tool.run),
    recover: recover && orStandIn(recover),
  };
}

/** A stub for a tool that this server lacks, built from the case's canned results. It is external by default. */
function absentTool(catalog: Catalog, { results }: Isolation, name: string): Tool | undefined {
  const entries = results.filter(({ tool }) => tool === name);
  if (entries.length === 0) return undefined;
  const inputSchema = entries.find(({ schema }) => schema)?.schema ?? { type: 'object' };
  return {
    name,
    description: entries.find(({ description }) => description)?.description ?? name.replace(/[/._-]/g, ' '),
    effect: catalog.ruleFor(name).effect ?? entries.find(({ effect }) => effect)?.effect ?? 'external',
    inputSchema,
    parse: lenientParser(inputSchema),
    run() {
      throw new Problem('not_canned', `This server has no tool ${name}, so it cannot really run.`);
    },
  };
}

/** The catalog that a trial sees, including the tools that only its case defines. */
function withAbsentTools(catalog: Catalog, trial: Isolation): Catalog {
  const names = [...new Set(trial.results.map(({ tool }) => tool))].filter((name) => !catalog.peek(name));
  const absent = names.flatMap((name) => absentTool(catalog, trial, name) ?? []);
  if (absent.length === 0) return catalog;
  const sources = [...catalog.sources, fixedSource(someOf(names), absent)];
  return { ...catalog, sources, known: () => [...catalog.known(), ...absent] };
}

/** Every call gets its tool from `resolve`, so this is the one place that isolates trials. */
export function trialCatalog(catalog: Catalog, { trial }: RunSetup): Catalog {
  if (!trial) return catalog;
  const seen = withAbsentTools(catalog, trial);
  return {
    ...seen,
    async resolve(setup, name) {
      if (name === 'find_tools' && seen !== catalog) return contain(findTools(seen), trial);
      const tool = await catalog.resolve(setup, name).catch((error) => {
        const substitute = error instanceof Problem && (catalog.peek(name) ?? absentTool(catalog, trial, name));
        if (!substitute) throw error;
        if (!isAllowed(setup, name)) throw new Problem('not_allowed', `This run is not allowed to use ${name}.`);
        return substitute;
      });
      return contain(tool, trial);
    },
  };
}
