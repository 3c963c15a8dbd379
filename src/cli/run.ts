import type { Command } from 'commander';
import { connect, homeOption, positiveNumber } from './options.ts';
import { renderEnding } from './render.ts';
import { paint } from './terminal.ts';
import { watchRun } from './watch.ts';

interface RunOptions {
  home: string;
  agent?: string;
  turns?: number;
  usd?: number;
  detach?: boolean;
  json?: boolean;
}

async function run(goal: string, options: RunOptions): Promise<void> {
  const { agent, turns, usd, detach, json = false } = options;
  const client = connect(options);
  const created = await client.call('runs.create', { goal, agent, limits: { turns, usd } });
  if (detach) return console.log(json ? JSON.stringify(created, null, 2) : created.id);

  if (!json) console.log(paint('dim', [created.id, created.temporalUrl].filter(Boolean).join('  ')));
  await watchRun(client, created.id, { quiet: json });
  const final = await client.call('runs.get', { id: created.id });
  console.log(json ? JSON.stringify(final, null, 2) : renderEnding(final));
  process.exitCode = final.status === 'completed' && final.result?.outcome === 'achieved' ? 0 : 1;
}

export function addRunCommand(program: Command): void {
  program
    .command('run <goal>')
    .description('send a goal to the running server and follow it; exits 0 only when it is achieved')
    .option('--agent <name>', 'the agent to use')
    .option('--turns <n>', 'pause after this many turns', positiveNumber)
    .option('--usd <n>', 'pause at this cost', positiveNumber)
    .option('--detach', "print the run's id and leave")
    .option('--json', 'print only the final run, as JSON')
    .addOption(homeOption())
    .action(run);
}
