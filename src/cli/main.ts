#!/usr/bin/env node
import { Command } from 'commander';
import { Problem } from '../domain/problem.ts';
import { VERSION } from '../workspace/packaged.ts';
import { addRunCommand } from './run.ts';
import { addServeCommands } from './serve.ts';
import { plain } from './terminal.ts';

const program = new Command('dogged').description('A durable runtime for agents.').version(VERSION);
addServeCommands(program);
addRunCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(
    error instanceof Problem ? `dogged: ${plain([error.message, error.hint].filter(Boolean).join(' '))}` : error,
  );
  process.exit(1);
}
