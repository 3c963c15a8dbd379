import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Command } from 'commander';
import type { Client, InputOf } from '../client/index.ts';
import type { Limits } from '../core/run/agent.ts';
import { Problem } from '../core/run/problem.ts';
import { parsePairs } from './fields.ts';
import { connect, homeOption, positiveNumber } from './options.ts';
import { renderEnding } from './render.ts';
import { keyOption, sendRepeatably } from './repeatable.ts';
import { readBytes, readText } from './sources.ts';
import { asJson, paint } from './terminal.ts';
import { watchRun } from './watch.ts';

/** What still fits in a request of 32 MB, as base64. */
const MOST_UPLOAD_BYTES = 23_000_000;

interface WatchOptions {
  home: string;
  json?: boolean;
}

type Request = InputOf<'runs.create'>;

interface RunOptions extends WatchOptions, Partial<Limits>, Omit<Request, 'goal' | 'limits' | 'files'> {
  file?: string[];
  detach?: boolean;
  idempotencyKey?: string;
}

const append = (path: string, paths: string[] = []): string[] => [...paths, path];

async function goalFrom(argument: string | undefined): Promise<string> {
  if (argument === undefined && process.stdin.isTTY)
    throw new Problem('usage', 'Give a goal, as an argument or on standard input.');
  return argument === undefined || argument === '-' ? (await readText('-')).trim() : argument;
}

async function uploadsFrom(paths: string[]): Promise<Request['files']> {
  const sizes = await Promise.all(paths.map(async (path) => (await stat(path).catch(() => undefined))?.size ?? 0));
  if (sizes.reduce((sum, size) => sum + size, 0) > MOST_UPLOAD_BYTES)
    throw new Problem('too_large', 'The files may be 23 MB in all. Put larger ones in the workspace.');
  const upload = async (path: string) =>
    ({ path: basename(path), content: (await readBytes(path)).toString('base64'), encoding: 'base64' }) as const;
  return Promise.all(paths.map(upload));
}

async function follow(client: Client, id: string, { json = false }: WatchOptions): Promise<void> {
  await watchRun(client, id, { quiet: json });
  const final = await client.call('runs.get', { id });
  console.log(json ? asJson(final) : renderEnding(final));
  process.exitCode = final.status === 'completed' && final.result?.outcome === 'achieved' ? 0 : 1;
}

async function run(argument: string | undefined, options: RunOptions): Promise<void> {
  const { agent, turns, usd, seconds, metadata, scope, key, unattended, detach, json } = options;
  const client = connect(options);
  const [goal, files] = [await goalFrom(argument), await uploadsFrom(options.file ?? [])];
  const limits = { turns, usd, seconds };
  const request = { goal, agent, limits, files, metadata, scope, key, unattended };
  const created = await sendRepeatably(options, (keyed) => client.call('runs.create', request, keyed));
  if (detach) return console.log(json ? asJson(created) : created.id);

  if (!json) console.log(paint('dim', [created.id, created.temporalUrl].filter(Boolean).join('  ')));
  await follow(client, created.id, options);
}

export function addRunCommand(program: Command): void {
  program
    .command('run')
    .description('send a goal to the running server and follow it; exits 0 only when it is achieved')
    .argument('[goal]', 'what to do; without it, or with -, it is read from standard input')
    .option('--agent <name>', 'the agent to use')
    .option('--turns <n>', 'pause after this many turns', positiveNumber)
    .option('--usd <n>', 'pause at this cost', positiveNumber)
    .option('--seconds <n>', 'pause after this much working time', positiveNumber)
    .option('--file <path>', 'send a file with the goal; repeat it for several', append)
    .option('--metadata <pair>', 'your own data: KEY=VALUE, repeated, or a JSON object', parsePairs)
    .option('--scope <name>', 'work in scopes/NAME/')
    .option('--key <key>', 'refuse to start while an unfinished run holds this key')
    .addOption(keyOption())
    .option('--unattended', 'never wait for a person: deny approvals, and answer no questions')
    .option('--detach', "print the run's id and leave")
    .option('--json', 'print only the final run, as JSON')
    .addOption(homeOption())
    .action(run);

  program
    .command('watch <id>')
    .description('follow a run from its start, and answer what it asks; exits as run does')
    .option('--json', 'print only the final run, as JSON')
    .addOption(homeOption())
    .action((id: string, options: WatchOptions) => follow(connect(options), id, options));
}
