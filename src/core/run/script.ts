import { z } from 'zod';

const Reply = z.strictObject({
  text: z.string().optional(),
  calls: z.array(z.strictObject({ name: z.string(), input: z.record(z.string(), z.unknown()).default({}) })).optional(),
});

/** What a scripted model says in one turn. `onError` replaces it when a call of the turn before went wrong. */
export const ScriptedReply = Reply.extend({ onError: Reply.optional() });
export type ScriptedReply = z.infer<typeof ScriptedReply>;
