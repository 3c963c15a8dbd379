import type { Command } from 'commander';
import { Problem } from '../core/run/problem.ts';
import { addField, type Input, kebab, simplify } from './fields.ts';
import { type Described, readManifest } from './manifest.ts';
import { homeOption } from './options.ts';
import { keyOption } from './repeatable.ts';

interface Shortcut {
  operation: string;
  summary: string;
  /** Fields that the command's name stands for. */
  preset?: Input;
}

const SHORTCUTS: Record<string, Shortcut> = {
  ls: { operation: 'runs.list', summary: 'list runs, newest first' },
  show: { operation: 'runs.get', summary: "show a run's status, plan and result" },
  inbox: { operation: 'approvals.list', summary: 'list the calls that wait for approval' },
  approve: { operation: 'approvals.decide', summary: 'approve a call', preset: { decision: 'approve' } },
  deny: { operation: 'approvals.decide', summary: 'deny a call', preset: { decision: 'deny' } },
  say: { operation: 'runs.message', summary: 'steer a run, answer its question or follow it up' },
  pause: { operation: 'runs.pause', summary: 'hold a run' },
  resume: { operation: 'runs.resume', summary: 'carry on with a paused or failed run' },
  cancel: { operation: 'runs.cancel', summary: 'stop a run for good' },
  fork: { operation: 'runs.fork', summary: 'start a new run from a turn of another' },
  undo: { operation: 'runs.undo', summary: "take back a run's file changes" },
  whoami: { operation: 'users.me', summary: 'show whose token is in use, and their rights' },
};

const FROM_FILE = 'Any value can come from a file: --NAME-file PATH, with - for standard input.';

/** The path's parameters are arguments. Other text that is required may be an argument or an option. */
function addArguments(command: Command, { route, input: { properties = {}, required = [] } }: Described): string[] {
  const inPath = required.filter((name) => route.includes(`/:${name}`));
  const texts = required.filter((name) => {
    const { type, enum: choices } = simplify(properties[name] ?? {});
    return !inPath.includes(name) && type === 'string' && !choices;
  });
  for (const name of inPath) command.argument(`<${name}>`, properties[name]?.description);
  for (const name of texts) command.argument(`[${kebab(name)}]`, `Required, here or as --${kebab(name)}.`);
  return [...inPath, ...texts];
}

function define(command: Command, operation: Described, preset: Input = {}): void {
  const { name, description, route, role, answer } = operation;
  const { properties = {}, required = [] } = operation.input;
  const positional = addArguments(command, operation);
  const gatherers = Object.keys(properties)
    .filter((field) => !route.includes(`/:${field}`) && !(field in preset))
    .map((field) => addField(command, field, properties));

  if (!route.startsWith('GET ')) command.addOption(keyOption());
  if (answer === 'page') command.option('--all', 'Fetch every page.');
  if (answer === 'download')
    command.option('-o, --output <file>', 'Save it there. By default it goes to standard output.');
  command.option('--json', answer === 'stream' ? 'Print one event a line, as JSON.' : 'Print the answer as JSON.');
  const footer = [gatherers.length > 0 && FROM_FILE, `This is ${name} (${route}), and needs the role ${role}.`];
  command
    .description(description)
    .addOption(homeOption())
    .addHelpText('after', `\n${footer.filter(Boolean).join('\n')}`);

  command.action(async () => {
    const input = { ...preset };
    for (const gather of gatherers) await gather(input);
    for (const [index, field] of positional.entries()) {
      if (command.args[index] === undefined) continue;
      if (field in input) throw new Problem('usage', `${field} is given twice: as an argument and as an option.`);
      input[field] = command.args[index];
    }
    const missing = required.find((field) => !(field in input));
    if (missing) throw new Problem('usage', `--${kebab(missing)} is required.`, { hint: 'See --help.' });
    const { perform } = await import('./perform.ts');
    await perform(operation, input, command.opts());
  });
}

/** A command for every operation, as `dogged NOUN VERB`, and short ones for those used every day. */
export function addOperationCommands(program: Command): void {
  const operations = readManifest();

  program.commandsGroup('Everyday commands:');
  for (const [name, { operation, summary, preset }] of Object.entries(SHORTCUTS)) {
    const described = operations.find((each) => each.name === operation);
    if (described) define(program.command(name).summary(summary), described, preset);
  }

  program.commandsGroup('Every operation, by noun (see dogged NOUN --help):');
  for (const operation of operations) {
    const [noun = '', ...rest] = operation.name.split('.').map(kebab);
    const group = program.commands.find((command) => command.name() === noun) ?? program.command(noun);
    define(group.command(rest.join('-')), operation);
    group.summary(group.commands.map((command) => command.name()).join(', '));
  }
  program.commandsGroup('Commands:').helpCommand(true);
}
