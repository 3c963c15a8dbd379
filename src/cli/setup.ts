import type { Command } from 'commander';
import { DEFAULTS } from '../server/defaults.ts';
import { init, listExamples } from './init.ts';
import { homeOption, portUpTo } from './options.ts';

export function addSetupCommands(program: Command): void {
  program
    .command('init')
    .description('fill a workspace from an example; no file is overwritten')
    .argument('[example]', 'which one', 'reading-assistant')
    .option('--workspace <dir>', 'the folder to fill', DEFAULTS.workspace)
    .addOption(homeOption())
    .addHelpText('after', () => `\nThe examples: ${listExamples().join(', ')}.`)
    .action(init);

  program
    .command('doctor')
    .description('check the key, the proxy, SQLite, Temporal, the sandbox, the config, the agents and each MCP server')
    .addOption(homeOption())
    .option('--workspace <dir>', 'as for serve', DEFAULTS.workspace)
    .option('--temporal-port <port>', 'as for serve', portUpTo(64_535), DEFAULTS.temporalPort)
    .option('--json', 'print the findings as JSON')
    .action(async (options) => (await import('./doctor.ts')).doctor(options));
}
