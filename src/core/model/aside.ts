import { z } from 'zod';
import { textOf } from '../run/conversation.ts';
import type { Lease } from '../run/lease.ts';
import type { Answer, Models } from './models.ts';
import type { ModelRequest } from './providers/provider.ts';
import { callForRun } from './retry.ts';

const ASIDE_MAX_TOKENS = 16_000;

/** A one-off model request outside the conversation, such as a summary or a verdict. It uses no tools. */
export interface Aside {
  model: string;
  instructions: string;
  material: string;
  /** The shape of a JSON answer. Structured output takes no bounds on numbers or lengths. */
  schema?: z.ZodObject;
}

export async function asideRequest(
  models: Models,
  { model, instructions, material, schema }: Aside,
): Promise<ModelRequest> {
  const { $schema: _, ...shape } = schema ? z.toJSONSchema(schema) : {};
  return {
    model,
    max_tokens: Math.min(ASIDE_MAX_TOKENS, (await models.profile(model)).maxTokens),
    system: instructions,
    messages: [{ role: 'user', content: material.toWellFormed() }],
    ...(schema && { output_config: { format: { type: 'json_schema', schema: shape } } }),
  };
}

/** The answer's text, or an empty string if the answer was cut short or refused. */
export function finishedText(answer: Answer): string {
  return !answer.fault && ['end_turn', 'stop_sequence'].includes(answer.stopReason)
    ? textOf(answer.content).trim()
    : '';
}

/** Reads a JSON answer. Returns undefined where it does not fit. */
export function parseAnswer<Schema extends z.ZodObject>(schema: Schema, text: string): z.output<Schema> | undefined {
  try {
    return schema.parse(JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1)));
  } catch {
    return undefined;
  }
}

/** Makes the request at a run's cost. Returns the text, which is empty if the model could not answer. */
export async function consult(models: Models, lease: Lease, purpose: string, aside: Aside): Promise<string> {
  const answer = await callForRun(models, lease, await asideRequest(models, aside));
  const text = finishedText(answer);
  await lease.update((tx) => tx.emit('model.consulted', { purpose, text, model: aside.model, usage: answer.usage }));
  return text;
}
