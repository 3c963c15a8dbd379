import { z } from 'zod';
import { finishCall } from '../../run/calls.ts';
import { PlanStep } from '../../run/run.ts';
import { builtIn } from '../tool.ts';

export const updatePlan = builtIn({
  name: 'update_plan',
  description:
    'Show the user your plan, and keep it true as you go. Send every step each time: add, skip or reopen steps as you learn. Use it for work of more than a few steps, in the same turn as your other calls.',
  input: z.strictObject({ steps: z.array(PlanStep).max(100) }),
  effect: 'read',
  takesRedacted: true,
  local: true,
  parallel: false,
  run:
    ({ steps }) =>
    (tx, call) => {
      tx.emit('plan.updated', { steps });
      const done = steps.filter(({ status }) => status === 'done').length;
      finishCall(tx, call, { status: 'ok', summary: `The plan is updated: ${done} of ${steps.length} steps done.` });
    },
});
