import { z } from 'zod';

export const MemoryKind = z
  .enum(['preference', 'conclusion', 'lesson'])
  .describe(
    'preference: how this user wants things, for their runs alone. conclusion: a fact. lesson: what works or fails.',
  );
export type MemoryKind = z.infer<typeof MemoryKind>;

export const MemoryText = z.string().trim().min(1).max(20_000);

export const Subject = z.string().trim().min(1).max(200).describe('What it is about, such as a customer or a product.');

export const MemoryView = z.object({
  id: z.string().describe('Its path within memory/, without ".md".'),
  path: z.string(),
  text: z.string(),
  kind: MemoryKind,
  subject: z.string().nullable(),
  user: z.string().nullable(),
  source: z.string().nullable().describe('The run that it came from.'),
  audience: z
    .string()
    .describe('`everyone` in its scope, or a name for the runs with the user and metadata of its source.'),
  rating: z.enum(['good', 'bad']).nullable().describe('Set where it is praise or a complaint.'),
  archived: z.boolean(),
  createdAt: z.string(),
  lastUsedAt: z.string().nullable(),
  strength: z.number().describe('1 after a use. It halves with every 30 days without one.'),
});
export type MemoryView = z.infer<typeof MemoryView>;

export const MemorySettings = z.strictObject({
  tokens: z.int().min(0).max(100_000).default(2000).describe("The budget for memories at a run's start."),
  model: z.string().trim().min(1).default('fast').describe('Reflects on runs and writes summaries.'),
  embeddings: z
    .strictObject({
      url: z.url({ protocol: /^https?$/ }).describe('The whole address, ending in /v1/embeddings.'),
      model: z.string().trim().min(1),
      minSimilarity: z.number().min(0).max(1).default(0.4).describe('Below this cosine, a memory is not relevant.'),
    })
    .optional(),
});
export type MemorySettings = z.infer<typeof MemorySettings>;

/** What the memory's workflows ask of a worker. Only ids cross Temporal. */
export interface MemoryActivities {
  /** Asks what the work that ended at `seq` teaches. Returns the seq of the journalled answer, if there is one. */
  reflect(input: { runId: string; seq: number }): Promise<number | null>;
  keepLessons(input: { runId: string; seq: number; answerSeq: number }): Promise<void>;
  /** Without `only`, it goes through the shared memory and that of every scope. */
  keepUpMemory(input: { only?: { scope: string | null } }): Promise<void>;
}
