#!/usr/bin/env node
import { Command } from 'commander';
import { hasProxy } from '../core/network/proxies.ts';
import { codeOf, Problem } from '../core/run/problem.ts';
import { VERSION } from '../core/workspace/packaged.ts';
import { addBackupCommands } from './backup.ts';
import { addEvalCommand } from './eval.ts';
import { addOperationCommands } from './operations.ts';
import { addReplayCommand } from './replay.ts';
import { addRunCommand } from './run.ts';
import { addServeCommands } from './serve.ts';
import { addSetupCommands } from './setup.ts';
import { plain } from './terminal.ts';

const program = new Command('dogged').description('A durable runtime for agents.').version(VERSION);
// Some commands have a --version of their own.
program.enablePositionalOptions().configureOutput({ outputError: (text, write) => write(plain(text)) });
addServeCommands(program);
addBackupCommands(program);
addRunCommand(program);
addReplayCommand(program);
addEvalCommand(program);
addSetupCommands(program);
addOperationCommands(program);

// For the way to a remote server, and for the `fetch` of the operator's own tools.
if (hasProxy(process.env)) (await import('../core/network/dispatcher.ts')).useProxyForFetch(process.env);

// A reader such as `head` has seen enough.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  console.error(
    error instanceof Problem ? `dogged: ${plain([error.message, error.hint].filter(Boolean).join(' '))}` : error,
  );
  process.exit(1);
}
