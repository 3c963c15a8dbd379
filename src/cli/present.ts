import type { OperationName, OutputOf } from '../client/index.ts';
import type { Run } from '../core/run/run.ts';
import { renderDiff } from './render.ts';
import { type Row, renderTable, rounded } from './table.ts';
import { paint, plain } from './terminal.ts';

const MOST_COLUMNS = 8;

type ItemOf<Name extends OperationName> = OutputOf<Name> extends { data: (infer Item)[] } ? Item : never;

const verdictOf = ({ status, reason, result, error }: Run): string => {
  const detail = status === 'completed' ? result?.outcome : (error?.code ?? reason);
  return detail ? `${status} (${detail})` : status;
};

/** A row of just these fields of an item. */
function only<Item>(...fields: (keyof Item)[]): (item: Item) => Row {
  return (item) => Object.fromEntries(fields.map((field) => [field, item[field]]));
}

function measuresOf({ runs, successRate, meanUsd, meanTurns, wastedRate, denied }: OutputOf<'stats.total'>): Row {
  return { runs, successRate, meanUsd, meanTurns, wastedRate, denied };
}

/** The columns of lists whose first plain fields are not what people want. A build may lack a feature named here. */
const ROWS: { [Name in OperationName]?: (item: ItemOf<Name>) => Row } & Record<string, (item: never) => Row> = {
  'runs.list': (run) => {
    const { id, agent, treeTurns, treeUsage, createdAt, goal } = run;
    return { id, status: verdictOf(run), agent, turns: treeTurns, usd: treeUsage.usd, created: createdAt, goal };
  },
  'runs.events': only('seq', 'at', 'type', 'data'),
  'approvals.list': ({ id, tool, createdAt, input }) => ({ id, tool, asked: createdAt, input }),
  'schedules.list': ({ id, cron, paused, nextTimes, agent, goal }) => {
    return { id, cron, next: paused ? 'paused' : nextTimes?.[0], agent, goal };
  },
  'evals.list': ({ id, agent, version, status, gate, passRate, usd, createdAt }) => {
    const verdict = gate?.passed ? 'passed' : 'failed';
    return { id, gate: gate ? verdict : status, agent, version, passRate: passRate?.rate, usd, created: createdAt };
  },
  'agents.list': only('name', 'builtIn', 'description', 'error'),
  'skills.list': only('name', 'description', 'error'),
  'memories.list': only('id', 'kind', 'subject', 'user', 'text'),
  'memories.search': only('id', 'kind', 'subject', 'user', 'text'),
  'spend.total': only('key', 'usd', 'calls', 'inputTokens', 'outputTokens', 'estimated'),
  'stats.agents': (row) => ({ agent: row.agent, version: row.version, ...measuresOf(row) }),
  'stats.timeline': (row) => ({ start: row.start, ...measuresOf(row) }),
};

const isObject = (value: unknown): value is Row => typeof value === 'object' && value !== null && !Array.isArray(value);
const isRun = (value: Row): value is Row & Run => 'temporalUrl' in value;

function plainFields(item: unknown): Row {
  if (!isObject(item)) return { value: item };
  const isPlain = (value: unknown): boolean => ![value].flat().some(isObject);
  const fields = Object.entries(item).filter(([, value]) => isPlain(value));
  return Object.fromEntries(fields.slice(0, MOST_COLUMNS));
}

function briefOf(run: Run): Row {
  const { id, goal, agent, user, scope, treeTurns, treeUsage, question, result, error, cancelling } = run;
  const plan = run.plan.length > 0 ? run.plan.map(({ status, title }) => `${title} (${status})`) : undefined;
  const status = cancelling ? 'being cancelled' : verdictOf(run);
  const summary = { id, status, goal, agent, user, scope, turns: treeTurns, usd: treeUsage.usd };
  return { ...summary, plan, question, summary: result?.summary, data: result?.data, error: error?.message };
}

const tidy = (_: unknown, value: unknown): unknown =>
  typeof value === 'number' ? rounded(value) : (value ?? undefined);

async function printFields({ preview, ...fields }: Row): Promise<void> {
  const { stringify } = await import('yaml');
  if (Object.keys(fields).length > 0) console.log(plain(stringify(fields, tidy, { lineWidth: 0 }).trimEnd()));
  if (typeof preview === 'string') console.log(renderDiff(preview));
}

function renderChange({ path, kind, diff, conflict }: ItemOf<'runs.changes'>): string {
  const warning = conflict ? paint('yellow', ' (someone else has changed it too)') : '';
  return `${paint('bold', `${kind} ${path}`)}${warning}\n${renderDiff(diff)}`;
}

function printFile({ content, encoding }: OutputOf<'files.read'>): void {
  const bytes = Buffer.from(content, encoding);
  process.stdout.write(process.stdout.isTTY ? plain(bytes.toString()) : bytes);
}

/** Shows an answer to a person: a list as a table, and anything else as its fields. */
export async function present(name: OperationName, output: unknown): Promise<void> {
  if (name === 'files.read') return printFile(output as OutputOf<'files.read'>);
  if (!isObject(output)) return printFields({ answer: output });
  if (isRun(output)) return printFields(briefOf(output));
  const { data, next: _next, ...rest } = output;
  if (!Array.isArray(data)) return printFields(output);

  const rowOf = (ROWS[name] ?? plainFields) as (item: unknown) => Row;
  if (data.length === 0) console.error(paint('dim', 'There are none.'));
  else if (name === 'runs.changes') console.log(data.map(renderChange).join('\n'));
  else console.log(renderTable(data.map(rowOf)));
  await printFields(Object.fromEntries(Object.entries(rest).filter(([, value]) => [value].flat().length > 0)));
}
