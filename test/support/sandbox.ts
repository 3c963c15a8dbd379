import { randomInt } from 'node:crypto';
import { execaSync } from 'execa';
import { bubblewrap } from '../../src/features/shell/bubblewrap/index.ts';
import { needs } from './helpers.ts';

export const hasSandbox = needs('bubblewrap', !('missing' in (await bubblewrap.open(process.env))));

/** A command that waits, and that no other process on the machine is running. */
export const uniqueSleep = () => `sleep 120.${randomInt(1e9)}`;

export const isRunning = (command) => execaSync('ps', ['-e', '-o', 'args=']).stdout.split('\n').includes(command);
