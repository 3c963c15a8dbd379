import { z } from 'zod';
import { suspendCall } from '../../run/calls.ts';
import { builtIn } from '../tool.ts';

const LONGEST_SECONDS = 366 * 86_400;

export const sleep = builtIn({
  name: 'sleep',
  description:
    'Wait for seconds, hours or weeks, at no cost, then carry on. Use it to check back later on something that takes time. A message wakes you early. To wait for the user, use ask_user.',
  input: z.strictObject({ seconds: z.number().positive().max(LONGEST_SECONDS) }),
  effect: 'read',
  local: true,
  parallel: false,
  run:
    ({ seconds }) =>
    (tx, call) =>
      suspendCall(tx, call, { reason: 'timer', until: new Date(tx.now + seconds * 1000).toISOString() }),
});
