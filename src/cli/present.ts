import type { OperationName, OutputOf } from '../client/index.ts';
import type { Run } from '../domain/run.ts';
import { renderDiff } from './render.ts';
import { type Row, renderTable } from './table.ts';
import { paint, plain } from './terminal.ts';

const MOST_COLUMNS = 8;

type ItemOf<Name extends OperationName> = OutputOf<Name> extends { data: (infer Item)[] } ? Item : never;

const verdictOf = ({ status, reason, result, error }: Run): string => {
  const detail = status === 'completed' ? result?.outcome : (error?.code ?? reason);
  return detail ? `${status} (${detail})` : status;
};

/** The columns of the lists where the first few plain fields are not the ones that people want. */
const ROWS: { [Name in OperationName]?: (item: ItemOf<Name>) => Row } = {
  'runs.list': (run) => {
    const { id, agent, turns, usage, createdAt, goal } = run;
    return { id, status: verdictOf(run), agent, turns, usd: usage.usd, created: createdAt, goal };
  },
  'runs.events': ({ seq, at, type, data }) => ({ seq, at, type, data }),
  'approvals.list': ({ id, tool, createdAt, input }) => ({ id, tool, asked: createdAt, input }),
};

const isObject = (value: unknown): value is Row => typeof value === 'object' && value !== null && !Array.isArray(value);
const isRun = (value: Row): value is Row & Run => 'goal' in value && 'usage' in value && 'plan' in value;

function plainFields(item: unknown): Row {
  if (!isObject(item)) return { value: item };
  const isPlain = (value: unknown): boolean => ![value].flat().some(isObject);
  const fields = Object.entries(item).filter(([, value]) => isPlain(value));
  return Object.fromEntries(fields.slice(0, MOST_COLUMNS));
}

function briefOf(run: Run): Row {
  const { id, goal, agent, user, scope, turns, usage, question, result, error, cancelling } = run;
  const plan = run.plan.length > 0 ? run.plan.map(({ status, title }) => `${title} (${status})`) : undefined;
  const status = cancelling ? 'being cancelled' : verdictOf(run);
  const standing = { id, status, goal, agent, user, scope, turns, usd: Number(usage.usd.toFixed(4)) };
  return { ...standing, plan, question, summary: result?.summary, data: result?.data, error: error?.message };
}

async function printFields({ preview, diff, ...fields }: Row): Promise<void> {
  const { stringify } = await import('yaml');
  const known = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
  if (known.length > 0) console.log(plain(stringify(Object.fromEntries(known), { lineWidth: 0 }).trimEnd()));
  const changes = preview ?? diff;
  if (changes) console.log(typeof changes === 'string' ? renderDiff(changes) : plain(stringify(changes)));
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
  if (data.length > 0) console.log(renderTable(data.map(rowOf)));
  else console.error(paint('dim', 'There are none.'));
  await printFields(rest);
}
