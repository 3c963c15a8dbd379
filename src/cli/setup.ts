import type { Command } from 'commander';
import { DEFAULTS } from '../runtime/defaults.ts';

export function addSetupCommands(program: Command): void {
  program
    .command('init')
    .description('fill a workspace from an example; no file is overwritten')
    .argument('<example>')
    .option('--workspace <dir>', 'the folder to fill', DEFAULTS.workspace)
    .action(async (example, options) => (await import('./init.ts')).init(example, options));
}
