import { randomInt } from 'node:crypto';
import { execaSync } from 'execa';
import { findSandbox } from '../../src/features/shell/sandbox.ts';
import { needs } from './helpers.ts';

export const hasSandbox = needs('bubblewrap', !('missing' in (await findSandbox(process.env))));

/** A command that waits, and that no other process on the machine is running. */
export const uniqueSleep = () => `sleep 120.${randomInt(1e9)}`;

export const isRunning = (command) => execaSync('ps', ['-e', '-o', 'args=']).stdout.split('\n').includes(command);
