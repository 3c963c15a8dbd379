import { z } from 'zod';
import { finishCall, suspendCall } from '../../run/calls.ts';
import { questionIdOf } from '../../run/questions.ts';
import { builtIn } from '../tool.ts';

export const askUser = builtIn({
  name: 'ask_user',
  description:
    'Ask the user, and wait for the answer, which may take days. Use it when the goal is unclear in a way that matters and no tool can tell you. Do not use it to ask leave for a call: those that need approval ask by themselves.',
  input: z.strictObject({
    question: z
      .string()
      .trim()
      .min(1)
      .max(10_000)
      .describe('Complete in itself: the user may not have followed the run.'),
    options: z
      .array(z.string().min(1).max(500))
      .max(20)
      .optional()
      .describe('Likely answers. The user may give another.'),
  }),
  effect: 'read',
  takesRedacted: true,
  local: true,
  parallel: false,
  run:
    ({ question, options }) =>
    (tx, call) => {
      const asked = { id: questionIdOf(tx.state, call), text: question, options };
      if (!tx.state.setup.unattended) return suspendCall(tx, call, { reason: 'answer', question: asked });
      const summary = 'Nobody is there to answer. Decide, and note it in your summary.';
      finishCall(tx, call, { status: 'ok', summary });
    },
});
